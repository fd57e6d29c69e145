"""The `cidx` and `cidx-addr2line` commands: entry points, shared options and standard streams."""
