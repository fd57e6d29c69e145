"""The spelling of stack frames in each log format, one module for each family of producers."""
