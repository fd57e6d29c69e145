"""Stack frames and memory maps in the logs of running programs."""
