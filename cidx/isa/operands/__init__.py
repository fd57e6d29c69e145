"""How the instructions of each instruction set compute and use the addresses of data."""
