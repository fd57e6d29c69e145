"""Limits above which an input is rejected, each well above real use. docs/support.md lists them."""

from typing import Final

# A section or file may decompress to the larger of these two limits. Real DWARF compresses about 5 to 1.
DECOMPRESSED_ALLOWANCE: Final = 64 << 20
DECOMPRESSION_RATIO: Final = 200

CONTAINER_DEPTH: Final = 4
MEMBER_PATH_DEPTH: Final = 256  # the components of a path in a package
OVERLAY_COUNT: Final = 1024  # each overlay reads the symbols and DWARF of the whole file
WASM_SECTION_COUNT: Final = 100_000
DIE_DEPTH: Final = 10_000
INLINE_DEPTH: Final = 500  # in a cubin's line table, where each row extends every enclosing scope
REFERENCE_HOPS: Final = 64
# Scopes can share one range list, so a small unit could reference a very large number of ranges.
RANGES_PER_BYTE: Final = 16
# Names can overlap in a string table, so a small table could expand to a very large amount of text.
NAME_BYTES_PER_BYTE: Final = 64
