"""Errors, addresses, columns, names and other utilities that depend on nothing else in cidx."""
