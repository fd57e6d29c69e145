"""Parsing perf.data, the text of perf script and address lists into events."""
