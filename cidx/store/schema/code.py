"""Symbols, functions and instructions."""

from typing import Any

from sqlalchemy import Column

from cidx.core.enums import FLOW_NAMES, FORM_CONDITIONAL, FORM_SHOWS_TARGET, FORM_SIZE_SHIFT
from cidx.store.schema.define import (
    define_address,
    define_blob,
    define_integer,
    define_reference,
    define_shared_table,
    define_table,
    define_text,
    define_view,
    format_enum_name,
    select_containing_range,
    select_file_path,
)

symbols = define_table(
    "symbols",
    "code",
    "defined symbols: .symtab, .dynsym and MiniDebugInfo merged, and PLT stubs",
    define_text("name", "as in the file, without its version"),
    define_text("demangled", "the C++ or Rust name; otherwise the same as name"),
    define_text("base_name", "the bare identifier: push_back for any std::vector<T>::push_back(...)"),
    define_address("address", "its value, without the Thumb bit"),
    define_integer("size", "in bytes"),
    define_integer("size_inferred", "1 if it had no size and ends at the next symbol or its section's end"),
    define_text("kind", "function, ifunc, plt, object, label, tls or absolute"),
    define_text("binding", "global, weak, local or unique"),
    define_text("version", "such as @@GLIBC_2.14 (the default) or @GLIBC_2.2.5", null=True),
    define_integer("exported", "1 if other objects can link to it"),
    define_address("file_offset", "null if its bytes are not in the file", null=True),
    indexes=["object_id address", "name", "base_name"],
)

define_table(
    "_symbol_ranges",
    "code",
    "symbols flattened into disjoint ranges",
    define_address("address", "where it starts"),
    define_integer("size", "in bytes"),
    define_reference("symbol_id", "symbols", "the innermost symbol, and of aliases the most public"),
    key=["address"],
)

define_table(
    "_modes",
    "code",
    "where code changes instruction set or gives way to data, as Arm's mapping symbols say",
    define_address("address", "where the change is"),
    define_text("isa", "what follows; null for data", null=True),
    key=["address"],
)

functions = define_table(
    "functions",
    "code",
    "one row for each body of code, whatever its aliases, so that sizes add up",
    define_text("name", "demangled; null for a stripped function", null=True),
    define_address("address", "its entry"),
    define_integer("size", "bytes in all its ranges"),
    define_integer("no_return", "1 if it never returns to its caller; null without instructions", null=True),
    define_text("file", "the source file of its declaration", null=True),
    define_integer("line", "the line of its declaration", null=True),
    define_integer(
        "frame_size", "bytes of stack, from call-frame information; null if dynamic or unknown", null=True
    ),
    define_integer(
        "fingerprint", "equal for the same code at any address; null without instructions", null=True
    ),
    indexes=["object_id address"],
)

define_table(
    "_constants",
    "code",
    "the pages of read-only data that fingerprints cover, to compute them again without the file",
    define_address("address", "where it starts"),
    define_blob("bytes", "compressed by zlib"),
    indexes=["object_id address"],
)

function_ranges = define_table(
    "function_ranges",
    "code",
    "the disjoint address ranges of functions; a .cold part is a second range",
    define_address("start_address", "first byte"),
    define_address("end_address", "one past the last byte"),
    define_reference("function_id", "functions", "the function"),
    key=["start_address"],
    indexes=["function_id"],
)

define_shared_table(
    "_forms",
    "code",
    "distinct instructions",
    define_text("isa", "its instruction set"),
    define_text("mnemonic", "with its prefixes"),
    define_text("operands", "without a direct target"),
    define_integer(
        "traits", "from bit 0: the flow; bit 4: conditional; bit 5: shows its target; from 6: the size"
    ),
)

form_ranges = define_table(
    "form_ranges",
    "code",
    "the ids of instruction_forms that an object's instructions lie among; small objects share theirs",
    define_integer("first_form_id", "the same for all the objects that share forms"),
    define_integer("last_form_id", "none of its instructions has a higher one"),
    key=["first_form_id"],
    indexes=["first_form_id"],
)

define_shared_table(
    "_released_forms",
    "code",
    "the form_ranges that the transaction at hand has deleted; empty once it commits",
    define_integer("first_form_id", "as it was"),
    define_integer("last_form_id", "as it was"),
)

define_view(
    "instruction_forms",
    "distinct instructions: filter here, then join form_ranges, and instructions on form_id",
    [
        (define_integer("id", "unique in the file and never reused"), "id"),
        (define_text("isa", "x86-64, i386, a64, a32, t32 and so on"), "isa"),
        (define_integer("size", "in bytes"), f"traits >> {FORM_SIZE_SHIFT}"),
        (
            define_text("mnemonic", "with its prefixes; .word or .byte for what is not an instruction"),
            "mnemonic",
        ),
        (define_text("operands", "without a direct target"), "operands"),
        (
            define_integer("shows_target", "1 if the instruction's text ends with its target_address"),
            f"traits & {FORM_SHOWS_TARGET} != 0",
        ),
        (
            define_text("flow", "as in instructions"),
            format_enum_name(f"traits & {FORM_CONDITIONAL - 1}", FLOW_NAMES),
        ),
        (define_integer("conditional", "as in instructions"), f"traits & {FORM_CONDITIONAL} != 0"),
    ],
    "_forms",
)

define_table(
    "_instructions",
    "code",
    "one row for each instruction",
    define_address("address", "where it starts"),
    define_reference("form_id", "_forms", "its text and class"),
    define_address("target", "where it branches or calls to", null=True),
    key=["address"],
)


def _select_containing_function(value: str, row: str) -> str:
    """Return SQL for `value` of the function range `r` that contains `row`.address."""
    return (
        f"(SELECT CASE WHEN {row}.address < r.end_address THEN {value} END FROM function_ranges r"
        f" WHERE r.object_id = {row}.object_id AND r.start_address <= {row}.address"
        " ORDER BY r.start_address DESC LIMIT 1)"
    )


def select_function_name(function_id: str) -> str:
    return f"(SELECT name FROM functions WHERE id = {function_id})"


def _select_form_value(value: str) -> str:
    return f"(SELECT {value} FROM instruction_forms WHERE id = i.form_id)"


_OPERANDS = "CASE WHEN shows_target THEN operands || printf('0x%x', i.target) ELSE operands END"
_INLINED = (
    "(SELECT (SELECT name FROM _names WHERE id = s.name_id) FROM _scopes s"
    " WHERE s.id = r.scope_id AND s.parent_id IS NOT NULL)"
)


def _define_instruction_columns(function_id: str, function_name: str) -> list[tuple[Column[Any], str]]:
    """Define the columns of the instruction `i`, given the SQL for its function's id and name."""
    return [
        (define_integer("object_id", "the object it belongs to"), "i.object_id"),
        (define_address("address", "where it starts; unique within an object"), "i.address"),
        (define_integer("size", "in bytes"), _select_form_value("size")),
        (
            define_address("file_offset", "within the object", null=True),
            select_containing_range("_regions", "r.file_offset + (i.address - r.address)", "i"),
        ),
        (
            define_blob("bytes", "as in the file"),
            select_containing_range(
                "_pages", f"substr(r.bytes, i.address - r.address + 1, {_select_form_value('size')})", "i"
            ),
        ),
        (define_text("isa", "x86-64, i386, a64, a32, t32 and so on"), _select_form_value("isa")),
        (
            define_text("mnemonic", "with its prefixes; .word or .byte for data"),
            _select_form_value("mnemonic"),
        ),
        (define_text("operands", "Intel syntax on x86"), _select_form_value(_OPERANDS)),
        (
            define_text(
                "flow", "plain, branch, call, return, indirect (a jump), trap, syscall, barrier, wait or data"
            ),
            _select_form_value("flow"),
        ),
        (
            define_integer("conditional", "1 under a condition, a predicate or an IT block"),
            _select_form_value("conditional"),
        ),
        (define_address("target_address", "where a direct branch or call goes", null=True), "i.target"),
        (define_integer("form_id", "its row in instruction_forms"), "i.form_id"),
        (
            define_integer("function_id", "the containing function", null=True),
            function_id,
        ),
        (
            define_text("function", "that function's demangled name", null=True),
            function_name,
        ),
        (
            define_text("inlined_function", "the innermost inlined function", null=True),
            select_containing_range("_lines", _INLINED, "i"),
        ),
        (
            define_text("file", "the innermost source file", null=True),
            select_containing_range("_lines", select_file_path("r.file_id"), "i"),
        ),
        (
            define_integer("line", "the innermost source line", null=True),
            select_containing_range("_lines", "r.line", "i"),
        ),
        (
            define_integer("scope_id", "the innermost scope", null=True),
            select_containing_range("_lines", "r.scope_id", "i"),
        ),
        (
            define_integer("loop_id", "the innermost loop", null=True),
            select_containing_range("_blocks", "r.loop_id", "i"),
        ),
    ]


define_view(
    "instructions",
    "every byte of code belongs to exactly one row",
    _define_instruction_columns(
        _select_containing_function("r.function_id", "i"),
        _select_containing_function(select_function_name("r.function_id"), "i"),
    ),
    "_instructions i",
    key=["address"],
)

define_view(
    "function_instructions",
    "the indexed way from a function to its instructions: filter on function_id or function",
    _define_instruction_columns("f.id", "f.name"),
    "functions f CROSS JOIN function_ranges p ON p.function_id = f.id\nCROSS JOIN _instructions i"
    " ON i.object_id = f.object_id AND i.address >= p.start_address AND i.address < p.end_address",
    key=["address"],
)
