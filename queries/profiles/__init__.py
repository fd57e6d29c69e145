"""Loading profiles, and their records."""
