"""The table of log formats. Where two patterns match the same text, the earlier entry applies."""

from cidx.queries.logs.formats import (
    backtraces,
    crash_reporters,
    debuggers,
    generic,
    gpu,
    kernel,
    languages,
    libraries,
    llvm_markup,
    wasm,
)
from cidx.queries.logs.formats.model import Directive, LogFormat

ENTRIES: list[LogFormat | Directive] = [
    *llvm_markup.ENTRIES,
    *gpu.ENTRIES,
    *libraries.ENTRIES,
    *backtraces.ENTRIES,
    *kernel.ENTRIES,
    *crash_reporters.ENTRIES,
    *debuggers.ENTRIES,
    *languages.ENTRIES,
    *wasm.ENTRIES,
    *generic.ENTRIES,  # last, since it matches a part of many other formats
]
