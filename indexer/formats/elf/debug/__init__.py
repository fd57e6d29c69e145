"""Finding and comparing the separate files that hold an ELF object's debug information."""
