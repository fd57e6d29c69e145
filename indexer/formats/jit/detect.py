"""Detect the format of a text file: perf map, linker script or HotSpot log."""

import re

from cidx.indexer.formats.jit.hotspot import probe_log
from cidx.indexer.formats.jit.perf_map import probe_perf_map
from cidx.indexer.model.objects import ProbeRequest, ProbeResult, SkippedInput

_SCRIPT = re.compile(rb"GNU ld script|^\s*(?:GROUP|INPUT)\s*\(", re.MULTILINE)
# Other text files also start with two numbers, but rarely with an address of 8 or more digits.
_MAP_ENTRY = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:0x)?[0-9a-f]{8,16}[ \t]+(?:0x)?[0-9a-f]+[ \t]+\S", re.IGNORECASE
)


def probe_text(request: ProbeRequest) -> ProbeResult:
    head, lowercase_name = request.blob.read(0, 4096), request.name.lower()
    if re.fullmatch(r"perf-.*\.map", lowercase_name) or (
        lowercase_name.endswith((".map", ".txt")) and _MAP_ENTRY.match(head)
    ):
        return probe_perf_map(request)
    if _SCRIPT.search(head):
        raise SkippedInput("a linker script")
    return probe_log(request)
