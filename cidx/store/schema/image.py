"""The layout of an object in its file and in memory."""

from cidx.store.schema.define import define_address, define_blob, define_integer, define_table, define_text

sections = define_table(
    "sections",
    "image",
    "the object's sections",
    define_text("name", "such as .text"),
    define_address(
        "address", "null if it is not loaded; laid out by cidx in a relocatable object", null=True
    ),
    define_integer("size", "in bytes"),
    define_address("file_offset", "within the object; null if its bytes are not in the file", null=True),
    define_integer("flags", "1 writable, 2 loaded, 4 executable; in ELF, the rest of sh_flags too"),
    define_text("type", "such as PROGBITS"),
)

segments = define_table(
    "segments",
    "image",
    "the object's program headers or segment commands",
    define_text("type", "LOAD if it is mapped; otherwise ELF's p_type, such as INTERP"),
    define_address("address", "where it starts"),
    define_integer("size", "bytes in memory"),
    define_address("file_offset", "within the object; null if only a debug file was seen", null=True),
    define_integer("file_size", "bytes in the file", null=True),
    define_integer("flags", "1 executable, 2 writable, 4 readable"),
)

regions = define_table(
    "_regions",
    "image",
    "every address that the object holds, in disjoint ranges: its sections, then the rest of its segments",
    define_address("address", "where it starts"),
    define_integer("size", "in bytes"),
    define_address("file_offset", "null if its bytes are not in the file", null=True),
    define_text("section", "the section's name", null=True),
    define_integer("executable", "1 for code"),
    key=["address"],
)

pages = define_table(
    "_pages",
    "image",
    "code bytes; each page runs on into the next, so that it holds whole every row that starts in it",
    define_address("address", "where it starts"),
    define_integer("size", "bytes before the next page starts"),
    define_blob("bytes", "the code"),
    indexes=["object_id address"],
)
