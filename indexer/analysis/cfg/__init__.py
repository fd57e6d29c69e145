"""Finding basic blocks, edges, calls and loops."""
