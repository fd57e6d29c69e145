"""Decoding and applying ELF relocations."""
