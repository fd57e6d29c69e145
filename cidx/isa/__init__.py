"""Splitting bytes into instructions, for every instruction set."""
