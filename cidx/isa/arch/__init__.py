"""One classifier for each instruction set, which finds lengths and control flow from the bits."""
