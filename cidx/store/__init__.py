"""Opening, locking and verifying the database file, and executing statements on it."""
