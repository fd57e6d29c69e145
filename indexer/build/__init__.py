"""`cidx build`: finding input files, scheduling them and writing their objects."""
