"""The stacks of a core file's threads: unwinding them with the index's call-frame information, and locating them."""
