"""Importing control-flow graphs from dot files and from records."""
