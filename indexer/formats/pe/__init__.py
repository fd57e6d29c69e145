"""Windows programs and DLLs, in the Portable Executable format."""
