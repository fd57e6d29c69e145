"""Reading DWARF lines, scopes and unwind entries, independent of the container format."""
