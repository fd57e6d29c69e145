"""Importing CSV, TSV and JSON Lines files as users' tables."""
