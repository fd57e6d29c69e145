"""Merging a reader's lines and scopes into disjoint ranges and their indexes."""
