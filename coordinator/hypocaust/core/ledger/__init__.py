"""Where every joule went: by attempt, account and home, and what that comes to in money."""
