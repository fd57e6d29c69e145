"""Code size reports: bytes grouped by keys, and functions that are present more than once."""
