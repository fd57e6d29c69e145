"""Format-neutral analyses of an object: symbols, functions and disassembly."""
