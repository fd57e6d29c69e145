"""The symbol tables of Linux, /proc/kallsyms and System.map: `ADDRESS TYPE name [module]`, with no sizes."""

import codecs
import re
import struct
from collections import defaultdict
from contextlib import suppress
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from cidx.core.addresses import to_signed
from cidx.core.errors import BadInput
from cidx.core.file_stamps import LIVE_KALLSYMS_PATH
from cidx.core.kernel_symbols import KALLSYMS_KIND, KERNEL_BUILD_ID_KEY
from cidx.indexer.binary.blobs import EMPTY
from cidx.indexer.binary.compression import CompressedBlob
from cidx.indexer.model.objects import (
    NO_IMAGE,
    CodeObject,
    LayerGrades,
    ProbeRequest,
    ProbeResult,
    Problem,
    Region,
    SkippedInput,
    Source,
    Symbol,
)

_ENTRY = re.compile(r"\s*([0-9a-fA-F]{8,16})\s+([A-Za-z?-])\s+(\S+)(?:\s+\[(\S+)\])?\s*")
_UNDEFINED_ENTRY = re.compile(r"\s+[Uvw]\s+\S+\s*")
_CODE_TYPES = "TtWw"
_CODE_END_NAMES = ("_etext", "_einittext")
_PAGE_SIZE = 4096
_MAX_SYMBOL_SIZE = 1 << 20  # a longer distance to the next symbol is a gap between sections
_KERNEL_NOTES_PATH = "/sys/kernel/notes"
_PERF_CACHE_PATH = re.compile(r".*/\[kernel\.kallsyms\]/([0-9a-f]{16,})/kallsyms")
_GNU_BUILD_ID = 3

_Entry = tuple[int, str, str, str]  # address, type, name and module


class KernelSymbols(CodeObject):
    def __init__(self, probe_result: ProbeResult, symbols: list[Symbol], regions: list[Region]) -> None:
        super().__init__()
        self._symbols, self.regions = symbols, regions

    def read_symbols(self, image: CodeObject) -> list[Symbol]:
        return self._symbols


def read_kernel_build_id(path: str) -> str | None:
    """Return the build id of the kernel that the table at `path` describes, where that path proves it."""
    if match := _PERF_CACHE_PATH.fullmatch(path):
        return match[1]
    with suppress(OSError):
        notes = Path(_KERNEL_NOTES_PATH).read_bytes() if path == LIVE_KALLSYMS_PATH else b""
        end = notes.find(struct.pack("=I4s", _GNU_BUILD_ID, b"GNU")) + 8
        if end >= 16:  # the sizes of the name and of the id precede the type
            return notes[end : end + struct.unpack_from("=I", notes, end - 12)[0]].hex()
    return None


def has_live_addresses() -> bool:
    """Return whether this user may see the addresses in /proc/kallsyms."""
    with suppress(OSError), open(LIVE_KALLSYMS_PATH, encoding="latin-1") as file:
        return next((bool(line.split()[0].strip("0")) for line in file if line.endswith(" _stext\n")), False)
    return False


def _find_end(address: int, next_address: int | None, is_same_module: bool) -> int:
    """Return where the symbol at `address` ends. The last of a module or section is given its page and the next."""
    if next_address is not None and is_same_module and next_address - address <= _MAX_SYMBOL_SIZE:
        end = next_address
    else:
        end = min(address + _PAGE_SIZE + -address % _PAGE_SIZE, next_address or 1 << 64)
    return min(end, (1 << 63) - 1) if address < 1 << 63 else end


def _make_regions(entries: list[_Entry]) -> dict[str, list[Region]]:
    """Return, by module, the runs of code and of data that `entries` cover. They are sorted by address."""
    regions = defaultdict[str, list[Region]](list)
    groups = [list(aliases) for _, aliases in groupby(entries, itemgetter(0))]
    for aliases, following in zip(groups, [*groups[1:], None], strict=True):
        address, _, _, module = aliases[0]
        if any(name in _CODE_END_NAMES for _, _, name, _ in aliases):
            continue
        end = _find_end(
            address, following[0][0] if following else None, bool(following and following[0][3] == module)
        )
        is_code, runs = any(letter in _CODE_TYPES for _, letter, _, _ in aliases), regions[module]
        start = to_signed(address)
        if runs and runs[-1].address + runs[-1].size == start and runs[-1].executable == is_code:
            runs[-1] = runs[-1]._replace(size=runs[-1].size + end - address)
        elif end > address:
            runs.append(Region(start, end - address, None, None, is_code))
    return regions


def _decode_lines(data: bytes) -> list[str]:
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return re.split(r"\r\n?|\n", data.decode("utf-16" if is_utf16 else "utf-8-sig", "backslashreplace"))


def _probe_other_text(request: ProbeRequest, lines: list[str]) -> ProbeResult:
    """Probe a file that starts as a symbol table does, but is not a kernel's."""
    from cidx.indexer.formats.jit.detect import probe_text

    if " The real System.map is in " in lines[0]:
        raise SkippedInput("a placeholder: Debian has System.map in the kernel's -dbg package")
    result = probe_text(request)
    result.columns["format"] = "jit"
    return result


def probe_kallsyms(request: ProbeRequest) -> ProbeResult:
    lines = _decode_lines(request.blob.read_all())
    matches = list(map(_ENTRY.fullmatch, lines))
    entries = sorted((int(match[1], 16), match[2], match[3], match[4] or "") for match in matches if match)
    code_start = next(
        (address for address, _, name, module in entries if name == "_stext" and not module), None
    )
    if code_start is None:
        return _probe_other_text(request, lines)
    if entries[-1][0] == 0:
        raise BadInput(
            "every address is zero: the kernel hides them from this user, as kernel.kptr_restrict and"
            " kernel.perf_event_paranoid decide; read /proc/kallsyms as root"
        )
    # Per-CPU variables have offsets, far below the kernel.
    lowest_address = min(
        address for address, letter, _, _ in entries if letter in _CODE_TYPES or address == code_start
    )
    symbols = defaultdict[str, list[Symbol]](list)
    for address, letter, name, module in entries:
        is_absolute = letter in "Aa" or address < lowest_address
        kind = "absolute" if is_absolute else "function" if letter in _CODE_TYPES else "object"
        binding = "weak" if letter in "WwVv" else "local" if letter.islower() else "global"
        symbols[module].append(
            Symbol(name, to_signed(address), 0, "label" if name in _CODE_END_NAMES else kind, binding)
        )
    regions = _make_regions(
        [entry for entry in entries if entry[1] not in "Aa" and entry[0] >= lowest_address]
    )

    def make_result(module: str, source: Source, path: str, size: int) -> ProbeResult:
        opener = partial(KernelSymbols, symbols=symbols[module], regions=sorted(regions[module]))
        layers = LayerGrades(NO_IMAGE, len(symbols[module]))
        return ProbeResult(opener, source, path, module or request.name, KALLSYMS_KIND, size, layers=layers)

    table = make_result("", request.source, request.path, request.blob.size)
    if build_id := read_kernel_build_id(request.path):
        table.identity.digests[KERNEL_BUILD_ID_KEY] = build_id
    for module in sorted(filter(None, symbols)):
        member = make_result(module, Source(CompressedBlob(EMPTY)), f"{request.path}({module})", 0)
        member.columns["member"] = len(table.members)
        table.members.append(member)
    for number, (line, match) in enumerate(zip(lines, matches, strict=True), 1):
        if not match and line.strip() and not _UNDEFINED_ENTRY.fullmatch(line):
            table.problems.append(
                Problem("damaged", f"lines that are not ADDRESS TYPE NAME were left out, from line {number}")
            )
            break
    return table
