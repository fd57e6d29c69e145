"""The stand-in for llvm-symbolizer: its command line, requests and output styles."""
