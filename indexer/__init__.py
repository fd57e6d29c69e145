"""The write side of an index: converting input files to rows."""
