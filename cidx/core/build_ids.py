"""The build id among an ELF file's notes, which the indexer reads from the file and the queries from a core."""

import hashlib
from collections.abc import Mapping

GNU_BUILD_ID, GO_BUILD_ID = ("GNU", 3), ("Go", 4)  # the owner and type of each note


def hash_go_build_id(go_build_id: bytes) -> str:
    """Return the `build_id` for Go's own, which is 83 characters of text."""
    return hashlib.sha256(go_build_id).hexdigest()[:40]


def select_build_id(notes: Mapping[tuple[str, int], bytes]) -> str | None:
    """Return the GNU build id in hex, or else Go's, which is the only one that its linker writes before Go 1.24."""
    # The go command joins hashes with slashes. Other build systems write a constant, such as "redacted".
    go_id = notes.get(GO_BUILD_ID, b"")
    return notes.get(GNU_BUILD_ID, b"").hex() or (hash_go_build_id(go_id) if b"/" in go_id else None)
