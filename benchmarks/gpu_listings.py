"""Parsers for the GPU listings of llvm-objdump and nvdisasm, independent of cidx. Tests use them too."""

import re
from collections.abc import Iterator
from os.path import normpath
from typing import NamedTuple

_AMD_INSTRUCTION = re.compile(r"^\t(\S.*?) *// ([0-9A-F]{12}): ", re.MULTILINE)
_SECTION = re.compile(r'\t\.section\t(.*?),"')
_POSITION = re.compile(r'\t//## File "(.*?)", line (\d+)')
_SASS_INSTRUCTION = re.compile(r' +/\*([0-9a-f]+)\*/ +(.*?) *(?:\(\*".*)?;')

Chain = list[tuple[str, int]]


class SassInstruction(NamedTuple):
    section: str
    offset: int
    text: str
    chain: Chain  # innermost first
    is_carried_over: bool  # nvdisasm prints a chain only where the innermost line changes


def parse_amd_instructions(listing: str) -> dict[int, str]:
    """Return the instruction text at each address in `listing`, the output of `llvm-objdump -d`."""
    return {int(address, 16): " ".join(text.split()) for text, address in _AMD_INSTRUCTION.findall(listing)}


def parse_sass_instructions(listing: str) -> Iterator[SassInstruction]:
    """Yield the instructions in `listing`, the output of `nvdisasm -c -gi`."""
    section = ""
    chain: Chain = []
    printed_chain: Chain = []
    for line in listing.splitlines():
        if match := _SECTION.match(line):
            section, chain = match[1], []
        elif match := _POSITION.match(line):
            printed_chain.append((normpath(match[1]), int(match[2])))
        elif match := _SASS_INSTRUCTION.match(line):
            chain = printed_chain or chain
            yield SassInstruction(section, int(match[1], 16), match[2], chain, not printed_chain)
            printed_chain = []
