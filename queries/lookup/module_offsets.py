"""Resolving OBJECT+0xOFFSET: the objects that a process's file name may mean, and what the offset counts from."""

import os
import re
from collections.abc import Collection

from cidx.core.addresses import ADDRESS_MASK, to_unsigned
from cidx.core.package_paths import format_path_suffix
from cidx.queries.base.session import Session
from cidx.store.connection import escape_non_utf8

_PAGE_SIZE = 4 << 10
_BY_PATH = "SELECT object_id, is_current FROM object_paths WHERE path IN (?, ?) AND (is_current OR label IS NOT NULL)"
_BY_INSTALLED_PATH = """
SELECT object_id, is_current FROM object_paths WHERE name = ?1 AND substr(path, -length(?2)) = ?2
  AND (is_current OR label IS NOT NULL)
"""
_BY_NAME = """
SELECT object_id, is_current FROM object_paths WHERE name IN (?1, ?2) AND (is_current OR label IS NOT NULL)
UNION SELECT id, state = 'current' FROM objects WHERE name IN (?1, ?2)
"""
# A loader opens libfoo.so.1, which is a link to the file that was indexed.
_BY_SONAME = """
SELECT o.id, o.state = 'current' FROM objects o CROSS JOIN dynamic_entries d ON d.object_id = o.id
WHERE o.name > ?1 || '.' AND o.name < ?1 || '/' AND d.tag = 'SONAME' AND d.text IN (?1, ?2)
"""
# Windows ignores case, and its debuggers omit the extension.
_BY_WINDOWS_NAME = """
SELECT id, state = 'current' FROM objects WHERE format = 'pe'
  AND lower(name) IN (lower(?1), lower(?1) || '.exe', lower(?1) || '.dll')
"""
_SLICES = """
SELECT o.id FROM objects p CROSS JOIN objects o ON o.parent_id = p.id AND o.member IS NOT NULL
WHERE p.id = ? AND p.kind = 'universal'
"""
_IS_MACHO_FOR = "SELECT 1 FROM objects WHERE id = ? AND format = 'macho' AND arch = ?"
# A sanitizer appends the architecture to the path of any Mach-O file, as an index does only for a slice.
_ARCHITECTURES_BY_SUFFIX = {"arm64": "aarch64", "arm64e": "aarch64", "x86_64": "x86-64", "x86_64h": "x86-64"}
_SEGMENTS = "SELECT address, size, flags & 1 FROM segments WHERE object_id = ? AND type = 'LOAD' AND size > 0"


def find_objects_by_path(session: Session, ids: Collection[int], path: str) -> list[int]:
    """Return the `ids` at `path`, or else with its file name. Replaced objects count only if none is current.

    A universal binary stands for its slices.
    """
    paths = [
        escape_non_utf8(text) for text in (path, os.path.realpath(path) if os.path.isabs(path) else path)
    ]
    names = [os.path.basename(text) for text in paths]
    installed = [names[0], format_path_suffix(paths[0])]
    windows_name = names[0].rpartition("\\")[2]
    for query, texts in (
        (_BY_PATH, paths),
        (_BY_INSTALLED_PATH, installed),
        (_BY_NAME, names),
        (_BY_SONAME, names),
        (_BY_WINDOWS_NAME, [windows_name]),
        (_BY_WINDOWS_NAME, [re.sub(r"(?i)(?:\.exe|\.dll|\.pyd|\.sys)?$", ".pdb", windows_name, count=1)]),
    ):
        rows = [
            (object_id, is_current)
            for file_id, is_current in session.fetch_rows(query, texts)
            for object_id in session.fetch_column(_SLICES, [file_id]) or [file_id]
            if object_id in ids
        ]
        if rows:
            return sorted({row[0] for row in rows if row[1]} or {row[0] for row in rows})
    file_path, _, suffix = path.rpartition(":")
    arch = _ARCHITECTURES_BY_SUFFIX.get(suffix)
    thin_ids = find_objects_by_path(session, ids, file_path) if arch and ":" not in file_path else []
    return [object_id for object_id in thin_ids if session.fetch_rows(_IS_MACHO_FOR, [object_id, arch])]


def find_offset_addresses(session: Session, object_id: int, offset: int) -> list[int]:
    """Return the addresses that `offset` may mean: itself, and that distance from the object's lowest mapping.

    Tools use both, which differ in an object that is linked above address 0. Those in code are preferred.
    """
    segments = [(to_unsigned(start), *rest) for start, *rest in session.fetch_rows(_SEGMENTS, [object_id])]
    lowest = min((start for start, _, _ in segments), default=0)
    addresses = dict.fromkeys([offset, (lowest - lowest % _PAGE_SIZE + offset) & ADDRESS_MASK])
    matches = [
        (address, is_executable)
        for address in addresses
        for start, size, is_executable in segments
        if start <= address < start + size
    ]
    in_code = [address for address, is_executable in matches if is_executable]
    return list(dict.fromkeys(in_code or [address for address, _ in matches] or [offset]))
