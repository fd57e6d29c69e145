"""References from instructions and pointers to data."""

from cidx.core.enums import ADDRESS, INFERRED, POINTER, READ, REFERENCE_KIND_NAMES, SLOT
from cidx.store.schema.define import (
    add_index,
    define_address,
    define_integer,
    define_reference,
    define_table,
    define_text,
    define_view,
    format_enum_name,
)

define_table(
    "_reference_names",
    "code",
    "the symbols that an object refers to and has no address for: undefined, common or thread-local",
    define_text("name", "as in the file"),
    indexes=["name"],
)

_references = define_table(
    "_data_references",
    "code",
    "one row for each reference",
    define_address("address", "the instruction's or the pointer's"),
    define_integer(
        "kind", f"0 to 3 as in data_references, plus {INFERRED} if it is inferred; {SLOT} for a GOT slot"
    ),
    define_address("target", "null if there is a name", null=True),
    define_reference("name_id", "_reference_names", "the target's symbol", null=True),
    define_integer("name_offset", "from that symbol to the target", null=True),
    key=["address", "kind"],
    indexes=["name_id"],
)
add_index(_references, "object_id target")


def _select_through_slot(value: str) -> str:
    """Return SQL for `value` of the row `t`: the slot that `d` refers to, if it is one, or else `d` itself."""
    return (
        f"(SELECT {value} FROM _data_references t WHERE t.object_id = d.object_id"
        f" AND (t.address, t.kind) = (iif({_TARGETS_SLOT}, d.target, d.address), iif({_TARGETS_SLOT}, {SLOT}, d.kind)))"
    )


def _select_symbol(value: str) -> str:
    """Return SQL for `value` of the symbol `s` that contains `t`.target."""
    return (
        f"(SELECT (SELECT {value} FROM symbols s WHERE s.id = r.symbol_id AND t.target < r.address + r.size)"
        " FROM _symbol_ranges r WHERE r.object_id = t.object_id AND r.address <= t.target"
        " ORDER BY r.address DESC LIMIT 1)"
    )


_TARGETS_SLOT = (
    f"(d.kind < {POINTER} AND EXISTS (SELECT 1 FROM _data_references"
    f" WHERE object_id = d.object_id AND address = d.target AND kind = {SLOT}))"
)
# To load a slot is to take its symbol's address, as a relocatable object's row for the same instruction says.
_KIND = (
    f"CASE WHEN d.kind = {SLOT} THEN {POINTER} WHEN d.kind = {READ} AND {_TARGETS_SLOT} THEN {ADDRESS}"
    f" ELSE d.kind & {INFERRED - 1} END"
)
_EXTERNAL_NAME = (
    "(SELECT coalesce((SELECT demangled FROM imports WHERE name = n.name), n.name)"
    " FROM _reference_names n WHERE n.id = t.name_id)"
)
# Go's strings are not terminated, so one row of `strings` can hold thousands.
_MAX_TEXT_LENGTH = 1000
# Addresses count bytes, and substr counts the characters of a text.
_TEXT = (
    "(SELECT substr(CAST(substr(CAST(s.text AS BLOB), t.target - s.address + 1,"
    f" {4 * _MAX_TEXT_LENGTH}) AS TEXT), 1, {_MAX_TEXT_LENGTH}) FROM strings s"
    " WHERE s.object_id = t.object_id AND s.address <= t.target"
    " AND s.address >= (SELECT max(address) FROM strings WHERE object_id = t.object_id AND address <= t.target)"
    " AND t.target - s.address < length(CAST(s.text AS BLOB)))"
)

define_view(
    "data_references",
    "instructions that read, write or take the address of something, and the pointers that relocations show",
    [
        (define_integer("object_id", "the object it belongs to"), "d.object_id"),
        (define_address("address", "the instruction's or the pointer's"), "d.address"),
        (
            define_address("target_address", "null if the target has no address in this object", null=True),
            "d.target",
        ),
        (
            define_text(
                "kind", "read, write (it may also read), address (also by loading a GOT slot) or pointer"
            ),
            format_enum_name(_KIND, REFERENCE_KIND_NAMES),
        ),
        (
            define_text(
                "symbol", "demangled: the symbol that contains the target, or a slot's symbol", null=True
            ),
            _select_through_slot(f"coalesce({_EXTERNAL_NAME}, {_select_symbol('s.demangled')})"),
        ),
        (
            define_integer("symbol_offset", "from the start of that symbol", null=True),
            _select_through_slot(f"coalesce(t.name_offset, {_select_symbol('t.target - s.address')})"),
        ),
        (
            define_text(
                "text",
                f"the row of strings at the target, from there on; up to {_MAX_TEXT_LENGTH} characters",
                null=True,
            ),
            _select_through_slot(_TEXT),
        ),
        (
            define_integer(
                "through_slot", "1 if target_address is a GOT slot, which holds the symbol's address"
            ),
            _TARGETS_SLOT,
        ),
        (
            define_integer("inferred", "1 if the target is a constant that only looks like an address"),
            f"d.kind & {INFERRED} != 0",
        ),
    ],
    "_data_references d",
    key=["address", "kind"],
)
