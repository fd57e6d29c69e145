"""kallsyms and System.map, which stand in for a kernel or module that is not indexed."""

import os
import re
from collections.abc import Collection
from typing import NamedTuple

from cidx.core.addresses import to_unsigned
from cidx.core.failures import Failure, Reason
from cidx.core.file_stamps import LIVE_KALLSYMS_PATH
from cidx.core.kernel_symbols import KALLSYMS_KIND, KERNEL_BUILD_ID_KEY
from cidx.queries.base.session import Session, format_json_array

_TABLES = f"""
SELECT o.id, o.path, json_extract(v.digests, '$.{KERNEL_BUILD_ID_KEY}')
FROM json_each(?) j CROSS JOIN objects o ON o.id = j.value CROSS JOIN _provenance v ON v.object_id = o.id
WHERE o.kind = '{KALLSYMS_KIND}' AND o.member IS NULL ORDER BY o.id DESC
"""
_MODULES = """
SELECT o.id, o.name, r.address, r.size FROM objects o CROSS JOIN _regions r ON r.object_id = o.id
WHERE o.parent_id = :table AND o.name = coalesce(:name, o.name) AND r.executable ORDER BY r.address
"""
_SYMBOL_ADDRESS = "SELECT address FROM symbols WHERE name = ?1 AND +object_id = ?2"
# perf ends the kernel's mapping at one of these symbols. Older versions give a size that is far too large.
_END_NAMES = ("_etext", "_edata")
_MAX_KERNEL_SIZE = 256 << 20
_PAGE_SIZE = 4096


class KernelTable(NamedTuple):
    object_id: int
    path: str
    build_id: str | None  # of its kernel


class ModuleCode(NamedTuple):
    object_id: int
    name: str
    addresses: range


def list_kernel_tables(session: Session, ids: Collection[int]) -> list[KernelTable]:
    """Return the tables among `ids`, the newest first."""
    return list(map(KernelTable._make, session.fetch_rows(_TABLES, [format_json_array(ids)])))


def find_symbol_address(session: Session, object_id: int, name: str) -> int | None:
    return next(map(to_unsigned, session.fetch_column(_SYMBOL_ADDRESS, [name, object_id])), None)


def report_boot_assumption(session: Session, object_id: int) -> None:
    """Report that run-time addresses may differ from those of `object_id`, if it is a saved table."""
    for table in list_kernel_tables(session, [object_id]):
        if table.path != LIVE_KALLSYMS_PATH:  # which is reported as changed after a reboot
            session.notify_once(
                f"assuming that the kernel was at the addresses in {table.path};"
                " for a boot that moved it (KASLR), give the address of _text as --load-address"
            )


def list_module_code(session: Session, table: KernelTable, path: str | None) -> list[ModuleCode]:
    """Return the code of the module whose file name or `[name]` is `path`; of every module if that is None."""
    name = path and re.sub(r"^\[|\]$|\.ko(?:\.\w+)?$", "", os.path.basename(path)).replace("-", "_")
    return [
        ModuleCode(module_id, module_name, range(to_unsigned(start), to_unsigned(start) + size))
        for module_id, module_name, start, size in session.fetch_rows(
            _MODULES, {"table": table.object_id, "name": name}
        )
    ]


class TableMatcher:
    """Chooses the table that fits a recording. The kernel moves as a whole between boots, and modules do not."""

    def __init__(self, session: Session, ids: Collection[int]) -> None:
        self._session, self._tables = session, list_kernel_tables(session, ids)

    def _has_size(self, table: KernelTable, start_name: str, size: int) -> bool | None:
        """Return whether the kernel of `table` has `size` bytes from `start_name`, or None if that is unknown."""
        start, *ends = (
            find_symbol_address(self._session, table.object_id, name) for name in (start_name, *_END_NAMES)
        )
        if start is None or not 0 < size < _MAX_KERNEL_SIZE:
            return None
        # Without CONFIG_KALLSYMS_ALL a table has no _edata, but then perf did not see one either.
        return start + size in ends if any(ends) else None

    def _list_tables(self, build_id: str | None) -> list[KernelTable]:
        """Return the tables that may be of the kernel `build_id`, the proven ones first."""
        tables = [
            table for table in self._tables if not (build_id and table.build_id) or table.build_id == build_id
        ]
        return sorted(tables, key=lambda table: not (build_id and table.build_id))

    def match_kernel(self, build_id: str | None, start_name: str, size: int) -> int | Failure | None:
        """Return the table of the kernel that is mapped with `size` bytes from `start_name`; None if there is none."""
        for table in self._list_tables(build_id):
            if build_id and table.build_id:
                return table.object_id
            has_size = self._has_size(table, start_name, size)
            if has_size is not False:
                evidence = (
                    "their code has the same size" if has_size else "nothing in the recording confirms it"
                )
                self._session.notify_once(
                    f"assuming that {table.path} describes the recorded kernel; {evidence}"
                )
                return table.object_id
        if not self._tables:
            return None
        return Failure(
            Reason.BUILD_MISMATCH, f"{self._tables[0].path} describes another kernel than the recorded one"
        )

    def match_module(self, build_id: str | None, path: str, start: int | None) -> int | Failure | None:
        """Return the module `path` of a table in which it is at `start`, if known; None if no table has it."""
        failure = None
        for table in self._list_tables(build_id):
            if ranges := list_module_code(self._session, table, path):
                if start is None or any(0 <= code.addresses.start - start < _PAGE_SIZE for code in ranges):
                    return ranges[0].object_id
                failure = Failure(
                    Reason.BUILD_MISMATCH,
                    f"{table.path} has {os.path.basename(path)} at another address, so it is from another boot",
                )
        return failure
