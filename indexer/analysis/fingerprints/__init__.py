"""Function fingerprints. `code` hashes each chunk's instructions, and `targets` adds what they refer to."""
