"""The programs that the checked-in recordings are of.

They are linked from checked-in assembly, with a fixed build id and their code on pages of its own, so that the
recordings hold for any compiler and C library. `python -m tests.queries.profiles.record` regenerates them.
"""

import hashlib
import json
import re
from pathlib import Path

from tests.support import find_elf_section, get_symbol_address, require_tools

RECORDED = Path(__file__).parent / "recorded"
SOURCE_DIRECTORY = "/opt/demo"
PROGRAMS = {
    "chase-O0": ("chase-O0.s", "-pie"),
    "chase-O2": ("chase-O2.s", "-pie"),
    "chase-lld": ("chase-O2.s", "-pie", "-fuse-ld=lld"),
    "chase-fixed": ("chase-O2.s", "-no-pie"),
    "edges": ("edges.s", "-pie"),
}


def compute_build_id(name):
    return hashlib.sha1(name.encode()).hexdigest()


def get_layout(program):
    """Return the addresses of two functions, and the difference between code addresses and file offsets."""
    text = find_elf_section(program, ".text")
    other = "viaret" if program.name == "edges" else "_Z4walkPK4Nodel"
    return [
        get_symbol_address(program, "main"),
        get_symbol_address(program, other),
        text.address - text.file_offset,
    ]


def link_unchecked(work, name):
    assembly, *options = PROGRAMS[name]
    options = [*options, f"-Wl,--build-id=0x{compute_build_id(name)}", RECORDED / assembly]
    if "-fuse-ld=lld" in options:
        require_tools("ld.lld-19")
        return work.run_clangxx("--ld-path=ld.lld-19", "-fno-integrated-as", *options, out=name)
    return work.run_gxx(*options, out=name)


def link(work, name):
    program = link_unchecked(work, name)
    recorded = json.loads((RECORDED / "layouts.json").read_text())[name]
    assert get_layout(program) == recorded, (
        "this linker gives the program another layout than the recorded one"
    )
    return program


def parse_report(text):
    """Return the sample count of each symbol in the output of `perf report -F sample,sym`."""
    return {name: int(count) for count, name in re.findall(r"(\d+) +\[\.\] (\S+)", text)}


def assert_totals_equal(report, groups, program):
    """Symbols are compared by address, since perf and cidx may choose different aliases."""
    expected = {get_symbol_address(program, name): count for name, count in parse_report(report).items()}
    assert expected
    assert {
        group.address: group.samples for group in groups if group.object == str(program) and group.samples
    } == expected
