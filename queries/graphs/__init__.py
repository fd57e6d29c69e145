"""Queries about control-flow graphs, loops and calls."""
