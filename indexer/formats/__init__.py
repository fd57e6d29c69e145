"""The registry of input formats, and one subpackage or module for each."""
