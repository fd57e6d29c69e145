"""An object's imports, exports, dynamic entries, relocations and strings."""

from cidx.store.schema.define import define_address, define_integer, define_table, define_text, define_view

dynamic_entries = define_table(
    "dynamic_entries",
    "image",
    "the dynamic section, or the Mach-O load commands that name a library or a search path",
    define_integer("ordinal", "its place in the section, from 0"),
    define_text("tag", "such as NEEDED, SONAME or RUNPATH"),
    define_integer("value", "the number or address"),
    define_text("text", "the string, for a tag that names one", null=True),
    key=["ordinal"],
)

imports = define_table(
    "imports",
    "image",
    "symbols that the object uses and does not define",
    define_text("name", "as in the file"),
    define_text("demangled", "the C++ or Rust name; otherwise the same as name"),
    define_text("version", "the version it asks for, such as GLIBC_2.14", null=True),
    define_text("library", "the needed library that it expects that version from", null=True),
    define_text("binding", "global or weak"),
    indexes=["name"],
)

define_table(
    "_relocation_kinds",
    "image",
    "each distinct pair of a type and a symbol",
    define_integer("number", "from 0 in each object"),
    define_text("type", "as in relocations"),
    define_text("symbol", "as in relocations", null=True),
    key=["number"],
)

define_table(
    "_relocations",
    "image",
    "one row for each relocation",
    define_address("address", "the place that it changes"),
    define_integer("ordinal", "as in relocations"),
    define_integer("kind", "its number in _relocation_kinds"),
    define_integer("addend", "as in relocations", null=True),
    key=["address", "ordinal"],
)


def _select_relocation_kind(column: str) -> str:
    return f"(SELECT {column} FROM _relocation_kinds WHERE object_id = r.object_id AND number = r.kind)"


define_view(
    "relocations",
    "a linked object's dynamic relocations; in a relocatable object, those of its loaded sections",
    [
        (define_integer("object_id", "the object it belongs to"), "r.object_id"),
        (define_integer("ordinal", "its place among the object's relocations, from 0"), "r.ordinal"),
        (define_address("address", "the place that it changes"), "r.address"),
        (
            define_text("type", "such as R_X86_64_JUMP_SLOT; its number where cidx knows no name"),
            _select_relocation_kind("type"),
        ),
        (
            define_text("symbol", "the symbol's or the section's name", null=True),
            _select_relocation_kind("symbol"),
        ),
        (define_integer("addend", "null if it is stored at the place itself", null=True), "r.addend"),
    ],
    "_relocations r",
    key=["address", "ordinal"],
)

strings = define_table(
    "strings",
    "image",
    "NUL-terminated UTF-8 text of 4 bytes or more in read-only data",
    define_address("address", "where it starts"),
    define_text("text", "the string"),
    indexes=["object_id address"],
)

define_view(
    "needed_libraries",
    "the libraries that the dynamic linker loads for an object",
    [
        (define_integer("object_id", "the object that needs it"), "object_id"),
        (define_text("name", "such as libc.so.6"), "text"),
    ],
    "dynamic_entries WHERE tag = 'NEEDED'",
)

define_view(
    "exports",
    "symbols that other objects can link to",
    [
        (define_integer("object_id", "the object that defines it"), "object_id"),
        (define_text("name", "as in the file"), "name"),
        (define_text("demangled", "the C++ or Rust name; otherwise the same as name"), "demangled"),
        (define_text("version", "such as GLIBC_2.14", null=True), "ltrim(version, '@')"),
        (define_integer("is_default", "1 if a new link would choose it"), "coalesce(version LIKE '@@%', 1)"),
        (define_address("address", "its value"), "address"),
        (define_integer("size", "in bytes"), "size"),
        (define_text("kind", "as in symbols"), "kind"),
        (define_text("binding", "global, weak or unique"), "binding"),
    ],
    "symbols WHERE exported",
)
