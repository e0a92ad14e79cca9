"""Installing and updating a fleet: logins, the broker, boards on a cable, and rollouts."""
