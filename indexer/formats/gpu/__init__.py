"""Reading AMD and NVIDIA code objects and their containers."""
