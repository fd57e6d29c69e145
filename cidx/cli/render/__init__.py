"""Formatting records as text, JSON, CSV, dot and HTML."""
