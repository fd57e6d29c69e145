"""Source files, line ranges and scopes.

Build time grows with the rows inserted, so numerous and rarely queried values are packed into lists that
views unpack. `cidx.core.packed_rows` describes their blobs.
"""

from sqlalchemy import Index, func

from cidx.core.enums import BAND_LINES, CELL_BYTES
from cidx.core.packed_rows import (
    extract_element,
    format_has_several_rows,
    format_number_array,
    format_number_rows_table,
)
from cidx.store.schema.define import (
    define_address,
    define_blob,
    define_integer,
    define_reference,
    define_table,
    define_text,
    define_union_view,
    define_view,
    select_file_path,
)

files = define_table(
    "files",
    "debug",
    "the source files that an object's lines and call sites name",
    define_text("path", "joined to its compile directory"),
    define_text("name", "the path's last part"),
    define_text("md5", "the checksum of its contents, where the compiler recorded one", null=True),
    define_integer("directory_length", "how many characters of path are the compile directory's", null=True),
    indexes=["name"],
)

define_table(
    "_name_parts", "debug", "the distinct stretches of long names", define_text("text", "the stretch")
)

_stored_names = define_table(
    "_stored_names",
    "debug",
    "the distinct names of scopes",
    define_text("name", "demangled; empty if it is stored as parts"),
    define_text("linkage_name", "mangled, where that differs and is not stored as parts", null=True),
    define_reference("first_part_id", "_name_parts", "set if both names are stored as parts", null=True),
    define_text("base_name", "the bare identifier, where that differs", null=True),
    define_reference("first_scope_id", "_scopes", "the first scope of this name"),
    define_blob("scopes", "packed list of the scopes of this name, as distances from the first"),
    define_blob("name_parts", "packed list of name's parts, as distances from first_part_id", null=True),
    define_blob("linkage_parts", "packed list of linkage_name's parts", null=True),
)
Index("_stored_names_by_base_name", func.coalesce(_stored_names.c.base_name, _stored_names.c.name))


def _join_name_parts(column: str, parts_column: str) -> str:
    part = "SELECT text FROM _name_parts WHERE id = n.first_part_id + p.value"
    joined = f"SELECT group_concat(({part}), '') FROM json_each({format_number_array(parts_column)}) p"
    return f"iif({parts_column} IS NULL, {column}, ({joined}))"


define_view(
    "_names",
    "the distinct names of scopes, each in one piece",
    [
        (define_integer("id", "as in _stored_names"), "n.id"),
        (define_integer("object_id", "the object it belongs to"), "n.object_id"),
        (define_text("name", "demangled"), _join_name_parts("n.name", "n.name_parts")),
        (
            define_text("linkage_name", "mangled, where that differs", null=True),
            _join_name_parts("n.linkage_name", "n.linkage_parts"),
        ),
        (define_text("base_name", "the bare identifier"), "coalesce(n.base_name, n.name)"),
        (define_integer("first_scope_id", "as in _stored_names"), "n.first_scope_id"),
        (define_text("scopes", "as in _stored_names, but a JSON array"), format_number_array("n.scopes")),
    ],
    "_stored_names n",
)

define_table(
    "_scopes",
    "debug",
    "functions and inlined copies",
    define_reference("parent_id", "_scopes", "what it is inlined into", null=True),
    define_reference("name_id", "_stored_names", "its name", null=True),
    define_reference("call_file_id", "files", "the call site's file", null=True),
    define_integer("call_line", "the call site's line", null=True),
    define_integer("call_column", "the call site's column", null=True),
    define_address("address", "its lowest address"),
    define_blob("ranges", "packed rows of each range's distance from address and its size"),
)

define_table(
    "_declarations",
    "debug",
    "where functions are declared; a row applies to the scopes of its name up to the next row",
    define_reference("name_id", "_stored_names", "the name"),
    define_reference("scope_id", "_scopes", "the first scope that it applies to"),
    define_reference("file_id", "files", "the declaration's file", null=True),
    define_integer("line", "its line", null=True),
    key=["name_id", "scope_id"],
)

for _name, _description, _key in (
    ("_lines", "disjoint line ranges, cut where the innermost scope changes", ["address"]),
    ("_folded_lines", "the line ranges of functions folded into another", ["address", "copy"]),
):
    define_table(
        _name,
        "debug",
        _description,
        define_address("address", "where it starts"),
        *(
            [define_integer("copy", "tells apart the functions at one address, from 1")]
            if "copy" in _key
            else []
        ),
        define_integer("size", "in bytes"),
        define_reference("file_id", "files", "its file", null=True),
        define_integer("line", "its line", null=True),
        define_integer("col", "its column", null=True),
        define_integer("discriminator", "tells apart blocks on one line", null=True),
        define_reference("scope_id", "_scopes", "the innermost scope", null=True),
        define_blob(
            "earlier", "packed distance from file_id, line and column of each row before it", null=True
        ),
        key=_key,
    )

define_table(
    "_line_cells",
    "debug",
    f"for each band of {BAND_LINES} source lines, the cells of {CELL_BYTES} bytes in which its ranges start",
    define_reference("file_id", "files", "its file"),
    define_integer("first_line", "the band's first line"),
    define_integer("cell", "the lowest cell: its address over its size"),
    define_blob("cells", "packed list of all the cells, as distances from the lowest"),
    key=["file_id", "first_line"],
)

define_table(
    "_imported_lines",
    "imported",
    "line maps from outside, which are laid over the object's own lines",
    define_address("address", "where it starts"),
    define_integer("size", "in bytes"),
    define_text("file", "its file"),
    define_integer("line", "its line"),
    key=["address"],
)

define_view(
    "line_ranges",
    "disjoint address ranges with their innermost source position",
    [
        (define_integer("object_id", "the object it belongs to"), "l.object_id"),
        (define_address("start_address", "first byte"), "l.address"),
        (define_address("end_address", "one past the last byte"), "l.address + l.size"),
        (define_integer("file_id", "its row in files", null=True), "l.file_id"),
        (define_text("file", "the source file", null=True), select_file_path("l.file_id")),
        (define_integer("line", "null where the compiler gave line 0", null=True), "l.line"),
        (define_integer("column", "from 1", null=True), "l.col"),
        (define_integer("discriminator", "tells apart blocks on one line", null=True), "l.discriminator"),
        (define_integer("scope_id", "the innermost scope", null=True), "l.scope_id"),
    ],
    "_lines l",
    key=["start_address"],
)


def _select_earlier_rows(source: str, copy: str) -> str:
    file_distance, line, column = (extract_element("e.value", index) for index in range(3))
    return (
        f"SELECT l.object_id, l.address, l.address + l.size, {select_file_path(f'l.file_id + {file_distance}')},"
        f" nullif({line}, 0), nullif({column}, 0), NULL, 'earlier', {copy}"
        f"\nFROM {source} l, {format_number_rows_table('l.earlier')} e WHERE l.earlier IS NOT NULL"
    )


define_union_view(
    "line_alternatives",
    "other source positions of code that line_ranges already covers",
    [
        define_integer("object_id", "the object it belongs to"),
        define_address("start_address", "first byte"),
        define_address("end_address", "one past the last byte"),
        define_text("file", "the source file", null=True),
        define_integer("line", "null where the compiler gave line 0", null=True),
        define_integer("column", "from 1", null=True),
        define_integer("scope_id", "the innermost scope of a folded function", null=True),
        define_text(
            "reason", "folded (the linker merged identical functions) or earlier (a row at the same address)"
        ),
        define_integer(
            "copy", "tells apart the functions folded at one address; 0 is the one in line_ranges"
        ),
    ],
    f"SELECT l.object_id, l.address, l.address + l.size, {select_file_path('l.file_id')}, l.line, l.col, l.scope_id,"
    " 'folded', l.copy\nFROM _folded_lines l"
    f"\nUNION ALL\n{_select_earlier_rows('_lines', '0')}\nUNION ALL\n{_select_earlier_rows('_folded_lines', 'l.copy')}",
)

define_view(
    "line_index",
    "the indexed way from source lines to code: disjoint stretches in which the lines' ranges and alternatives start",
    [
        (define_integer("object_id", "the object it belongs to"), "c.object_id"),
        (define_integer("file_id", "its row in files"), "c.file_id"),
        (define_integer("first_line", "the first of the lines"), "c.first_line"),
        (define_integer("last_line", "the last of them"), f"c.first_line + {BAND_LINES - 1}"),
        (define_address("first_address", "the stretch's first byte"), f"(c.cell + s.value) * {CELL_BYTES}"),
        (
            define_address("last_address", "its last byte"),
            f"(c.cell + s.value) * {CELL_BYTES} + {CELL_BYTES - 1}",
        ),
    ],
    f"_line_cells c, json_each({format_number_array('c.cells')}) s",
)

_RANGE_OFFSET, _RANGE_SIZE = extract_element("r.value", 0), extract_element("r.value", 1)
# Most scopes have one range, "0,size", which is quicker to read as text than as JSON. CAST stops at the padding.
_SCOPE_SIZE = (
    f"iif({format_has_several_rows('s.ranges')},"
    f" (SELECT sum({_RANGE_SIZE}) FROM {format_number_rows_table('s.ranges')} r),"
    " CAST(substr(hex(s.ranges), 3) AS INTEGER))"
)

define_view(
    "scopes",
    "functions and their inlined copies, as the debug information nests them",
    [
        (define_integer("id", "unique in the file and never reused"), "s.id"),
        (define_integer("object_id", "the object it belongs to"), "s.object_id"),
        (define_integer("parent_id", "the scope it is inlined into", null=True), "s.parent_id"),
        (define_text("name", "demangled", null=True), "(SELECT name FROM _names WHERE id = s.name_id)"),
        (
            define_integer("name_id", "equal for scopes of one name in one object: group by it", null=True),
            "s.name_id",
        ),
        (define_integer("inlined", "1 for an inlined copy, 0 for a function"), "s.parent_id IS NOT NULL"),
        (
            define_text("call_file", "the file of the call that was inlined", null=True),
            select_file_path("s.call_file_id"),
        ),
        (define_integer("call_line", "that call's line", null=True), "s.call_line"),
        (define_integer("call_column", "that call's column", null=True), "s.call_column"),
        (define_address("address", "its lowest address"), "s.address"),
        (define_integer("size", "bytes in all its ranges, nested scopes included"), _SCOPE_SIZE),
    ],
    "_scopes s",
)

define_view(
    "scope_ranges",
    "the address ranges of scopes, which overlap as scopes nest; indexed by scope_id",
    [
        (define_integer("object_id", "the object it belongs to"), "s.object_id"),
        (define_integer("scope_id", "the scope"), "s.id"),
        (define_address("start_address", "first byte"), f"s.address + {_RANGE_OFFSET}"),
        (
            define_address("end_address", "one past the last byte"),
            f"s.address + {_RANGE_OFFSET} + {_RANGE_SIZE}",
        ),
    ],
    f"_scopes s, {format_number_rows_table('s.ranges')} r",
)

define_view(
    "scope_names",
    "the indexed way from a name to its scopes: filter on base_name",
    [
        (define_integer("object_id", "the object it belongs to"), "n.object_id"),
        (define_text("base_name", "the bare identifier, as in symbols"), "n.base_name"),
        (define_text("name", "demangled"), "n.name"),
        (
            define_integer("scope_id", "a function or an inlined copy of this name"),
            "n.first_scope_id + s.value",
        ),
    ],
    "_names n, json_each(n.scopes) s",
)
