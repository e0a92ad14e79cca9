"""Tables as people and spreadsheets save them: one reader for every kind, and safe cells out."""
