"""Lookups by address, line and name in an object's own addresses, and its source files."""
