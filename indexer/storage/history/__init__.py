"""Moving replaced builds between an index and its history files."""
