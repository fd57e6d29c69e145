"""Mach-O files for x86-64 and arm64, universal binaries and dSYM bundles."""
