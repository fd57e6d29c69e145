"""The Go runtime's own table of functions, lines and inlined calls, in a file of any format."""
