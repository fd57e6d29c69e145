"""Reading a Linux core file: its memory, its threads and the objects that the process had loaded."""
