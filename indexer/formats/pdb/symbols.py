"""The symbols of a PDB: the linker's public names, and the procedures, thunks and variables of its modules."""

import re
from typing import Final, final

from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.indexer.formats.coff import undecorate_i386_name
from cidx.indexer.formats.pdb import records
from cidx.indexer.formats.pdb.records import AddressMap, Procedure, RecordCursor
from cidx.indexer.model.objects import Symbol, make_stub_symbol

_PUBLIC_CODE_OR_FUNCTION: Final = 3
_MANGLED_PREFIXES: Final = ("?", "_Z", "_R")
_QUALIFIED_NAME: Final = re.compile(r"(?:\w+::)*~?\w+")


def _mangle_qualified_name(name: str) -> str:
    """Return how MSVC's mangling of `name` begins, or "" for a template or an operator."""
    if not _QUALIFIED_NAME.fullmatch(name):
        return ""
    parts = name.split("::")[::-1]
    if parts[0].startswith("~"):
        return "??1" + "@".join(parts[1:]) + "@@"
    if len(parts) > 1 and parts[0] == parts[1]:
        return "??0" + "@".join(parts[1:]) + "@@"
    return "?" + "@".join(parts) + "@@"


def _may_be_mangling_of(public_name: str, name: str) -> bool:
    """Return whether `public_name` is mangled and has the first identifier of `name`."""
    identifier = name.partition("<")[0].rpartition("::")[2].removeprefix("~")
    return public_name.startswith(_MANGLED_PREFIXES) and (
        identifier in public_name or identifier.startswith("operator") or not identifier.isidentifier()
    )


@final
class PdbSymbols:
    """Call `add_globals`, then `add_module` for each module, then `list_symbols`."""

    def __init__(self, addresses: AddressMap, is_i386: bool) -> None:
        self._addresses = addresses
        self._is_i386 = is_i386
        self._publics: dict[int, dict[str, bool]] = {}  # by address, whether each name is a function's
        self._publics_by_prefix: dict[tuple[int, str], list[str]] = {}
        self._sizes: dict[int, int] = {}  # of the procedures, by address
        self._symbols: list[Symbol] = []
        self._trampolines: list[tuple[int, int, int]] = []  # the address, size and target of each

    def add_globals(self, data: bytes) -> None:
        record = RecordCursor(data, 0, len(data))
        while record.advance():
            if record.kind == records.S_PUB32:
                self._add_public(record)
            elif record.kind == records.S_GDATA32 or record.kind == records.S_LDATA32:
                self._add_variable(record)

    def add_module(self, data: bytes) -> None:
        record = RecordCursor(data, records.MODULE_SIGNATURE_SIZE, len(data))
        while record.advance():
            if records.is_procedure(record.kind):
                self._add_procedure(Procedure(record, self._addresses))
            elif record.kind == records.S_GDATA32 or record.kind == records.S_LDATA32:
                self._add_variable(record)
            elif record.kind == records.S_THUNK32:
                self._add_thunk(record)
            elif record.kind == records.S_TRAMPOLINE:
                self._add_trampoline(record)

    def find_linkage_name(self, name: str, address: i64) -> str:
        """Return the public name of the procedure or variable `name` at `address`, or else `name`.

        Where the linker has folded functions, one address has the public names of them all.
        """
        publics = self._publics.get(address)
        if publics is None or name in publics:
            return name
        if len(publics) == 1:
            public_name = next(iter(publics))
            return public_name if _may_be_mangling_of(public_name, name) else name
        matches = self._publics_by_prefix.get((address, _mangle_qualified_name(name)))
        return matches[0] if matches is not None and len(matches) == 1 else name

    def _add_public(self, record: RecordCursor) -> None:
        address = self._addresses.get_address(record.read_u16(8), record.read_u32(4), 0)
        name = record.read_name(10)
        # The linker ends each DLL's import table with a symbol whose name starts with DEL.
        if address == NO_VALUE or not name or name.startswith("\x7f"):
            return
        name = undecorate_i386_name(name) if self._is_i386 else name
        self._publics.setdefault(address, {})[name] = record.read_u32(0) & _PUBLIC_CODE_OR_FUNCTION != 0
        if name.startswith("?"):
            self._publics_by_prefix.setdefault((address, name.partition("@@")[0] + "@@"), []).append(name)

    def _add_procedure(self, procedure: Procedure) -> None:
        if procedure.address != NO_VALUE and procedure.name:
            self._sizes[procedure.address] = procedure.size
            self._add_definition(procedure.name, procedure.address, "function", procedure.is_global)

    def _add_variable(self, record: RecordCursor) -> None:
        address = self._addresses.get_address(record.read_u16(8), record.read_u32(4), 0)
        name = record.read_name(10)
        if address != NO_VALUE and name and not name.startswith("$"):  # a compiler's label
            self._add_definition(name, address, "object", record.kind == records.S_GDATA32)

    def _add_definition(self, name: str, address: i64, kind: str, is_global: bool) -> None:
        publics = self._publics.get(address)
        if publics is not None and (linkage_name := self.find_linkage_name(name, address)) in publics:
            publics[linkage_name] = kind == "function"
        else:
            size = self._sizes[address] if kind == "function" else 0
            self._symbols.append(Symbol(name, address, size, kind, "global" if is_global else "local"))

    def _add_thunk(self, record: RecordCursor) -> None:
        size = record.read_u16(18)
        address = self._addresses.get_address(record.read_u16(16), record.read_u32(12), size)
        if address != NO_VALUE:
            self._sizes[address] = size
            self._add_definition(record.read_name(21), address, "function", False)

    def _add_trampoline(self, record: RecordCursor) -> None:
        size = record.read_u16(2)
        address = self._addresses.get_address(record.read_u16(12), record.read_u32(4), size)
        if address != NO_VALUE:
            target = self._addresses.get_address(record.read_u16(14), record.read_u32(8), 0)
            self._trampolines.append((address, size, target))

    def add_import_module(self, data: bytes) -> None:
        """Add the thunks of a DLL's module as stubs, in place of the functions that their public names suggest."""
        record = RecordCursor(data, records.MODULE_SIGNATURE_SIZE, len(data))
        while record.advance():
            if record.kind == records.S_THUNK32:
                size = record.read_u16(18)
                address = self._addresses.get_address(record.read_u16(16), record.read_u32(12), size)
                names = self._publics.pop(address, None)
                if names:
                    self._symbols += [make_stub_symbol(name, address, size) for name in names]

    def list_symbols(self) -> list[Symbol]:
        symbols = [
            Symbol(name, address, self._sizes.get(address, 0), "function")
            if is_function or address in self._sizes
            else Symbol(name, address, 0, "object")
            for address, publics in self._publics.items()
            for name, is_function in publics.items()
        ] + self._symbols
        # An incremental link calls each function through a jump.
        names = {symbol.address: symbol.stub_target or symbol.name for symbol in reversed(symbols)}
        return symbols + [
            make_stub_symbol(names[target], address, size)
            for address, size, target in self._trampolines
            if target in names
        ]
