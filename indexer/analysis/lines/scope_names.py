"""The rows of an object's scope names. Long C++ template names repeat a few parts, each stored once."""

import re
from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.demangle import demangle, derive_base_name
from cidx.core.string_column import StringColumnBuilder, write_number
from cidx.indexer.analysis.lines.postings import Pairs, group_pairs
from cidx.indexer.model.objects import Batch
from cidx.indexer.model.source_chunk import NameTable

_MAX_UNSPLIT_LENGTH: Final = 256
# Split at delimiters, so that the parts of a substring common to two names soon become aligned.
_DEMANGLED_PART: Final = re.compile(r".{64}[^<,(]*.?|.+", re.DOTALL)
_MANGLED_PART: Final = re.compile(r".{48}[^E]*.?|.+", re.DOTALL)


def _add_part_list(lists: StringColumnBuilder, name: str, pattern: re.Pattern[str], parts: NameTable) -> None:
    """Add a row to `lists` with the number in `parts` of each part of `name`."""
    for index, part in enumerate(pattern.findall(name) if name else []):
        if index:
            lists.text.append(ord(","))
        write_number(lists.text, parts.intern(part))
    lists.finish_row()


def make_name_batches(raw_names: list[str], scopes_by_name: Pairs, is_go: bool) -> list[Batch]:
    parts = NameTable()
    names: list[str] = []
    linkage_names: list[str] = []
    base_names: list[str] = []
    first_parts = vec[i64]()
    name_parts, linkage_parts = StringColumnBuilder(), StringColumnBuilder()
    for mangled in raw_names:
        name = demangle(mangled)
        linkage_name = "" if name is mangled else mangled
        is_long = len(name) > _MAX_UNSPLIT_LENGTH
        names.append("" if is_long else name)
        linkage_names.append("" if is_long else linkage_name)
        _add_part_list(name_parts, name if is_long else "", _DEMANGLED_PART, parts)
        _add_part_list(linkage_parts, linkage_name if is_long else "", _MANGLED_PART, parts)
        base = derive_base_name(mangled, name, is_go)
        base_names.append("" if base == name and not is_long else base)
        first_parts = append(first_parts, 0 if is_long else i64(NO_VALUE))
    _, first_scopes, scopes = group_pairs(scopes_by_name)
    return [
        Batch("_name_parts", {"text": parts.names}),
        Batch(
            "_stored_names",
            {
                "name": names,
                "linkage_name": linkage_names,
                "first_part_id": first_parts,
                "base_name": base_names,
                "first_scope_id": first_scopes,
                "scopes": scopes,
                "name_parts": name_parts.build_column().pack_numbers(),
                "linkage_parts": linkage_parts.build_column().pack_numbers(),
            },
        ),
    ]
