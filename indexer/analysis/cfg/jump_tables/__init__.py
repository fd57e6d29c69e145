"""Resolving the targets of jump tables."""
