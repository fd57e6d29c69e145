"""Packages and archives of whole files: reading their members, and unpacking those that may hold code."""
