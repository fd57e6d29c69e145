"""Grouping and annotating resolved samples."""
