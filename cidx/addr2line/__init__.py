"""A drop-in replacement for GNU addr2line that reads from an index."""
