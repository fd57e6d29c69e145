"""Program databases (PDB): the debug information that Windows linkers write beside a PE file."""
