"""Reference results for ELF files, from tools other than cidx."""

import json
import os
import re
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

from tests.support.processes import run_tool


class Symbol(NamedTuple):
    name: str
    address: int
    size: int
    type: str
    section: int | str


class Section(NamedTuple):
    name: str
    address: int
    size: int
    file_offset: int
    flags: int
    type: str


class Instruction(NamedTuple):
    address: int
    mnemonic: str
    operands: str


class LineRow(NamedTuple):
    address: int
    line: int
    file_number: int


def read_elf_symbols(path):
    """Return the named entries of .symtab and .dynsym, with their values as stored."""
    with ELFFile.load_from_path(path) as elf:
        return [
            Symbol(entry.name, entry["st_value"], entry["st_size"], entry["st_info"].type, entry["st_shndx"])
            for table in elf.iter_sections()
            if table["sh_type"] in ("SHT_SYMTAB", "SHT_DYNSYM")
            for entry in table.iter_symbols()
            if entry.name
        ]


def get_symbol_range(path, name):
    """Return the address range of the only defined symbol called `name`."""
    extents = {
        (entry.address, entry.size)
        for entry in read_elf_symbols(path)
        if entry.name == name and entry.section != "SHN_UNDEF"
    }
    assert len(extents) == 1, f"{path} defines {name} {len(extents)} times"
    address, size = extents.pop()
    return range(address, address + size)


def get_symbol_address(path, name):
    return get_symbol_range(path, name).start


def read_elf_sections(path):
    with ELFFile.load_from_path(path) as elf:
        return [
            Section(
                entry.name,
                entry["sh_addr"],
                entry["sh_size"],
                entry["sh_offset"],
                entry["sh_flags"],
                entry["sh_type"],
            )
            for entry in elf.iter_sections()
        ]


def find_elf_section(path, name):
    """Return the first section called `name`, or None."""
    return next((section for section in read_elf_sections(path) if section.name == name), None)


def read_llvm_disassembly(path, *flags, within=None):
    """Return the instructions that llvm-objdump prints, optionally only those in the address range `within`."""
    syntax = "--x86-asm-syntax=intel"
    listing = run_tool("llvm-objdump-19", "-d", "-z", "--no-show-raw-insn", syntax, *flags, path)
    rows = re.findall(r"^ *([0-9a-f]+):[ \t]+(\S+)[ \t]*(.*)$", listing, re.MULTILINE)
    instructions = [Instruction(int(address, 16), mnemonic, operands) for address, mnemonic, operands in rows]
    instructions = [row for row in instructions if within is None or row.address in within]
    assert instructions, f"llvm-objdump printed no instructions for {path}"
    return instructions


def read_reference_line_sequences(path):
    """Return the rows of each line sequence, live or discarded, per pyelftools. The last row ends it."""
    sequences, rows = [], []
    with ELFFile.load_from_path(path) as elf:
        dwarf = elf.get_dwarf_info(relocate_dwarf_sections=elf["e_type"] == "ET_REL")
        for unit in dwarf.iter_CUs():
            for entry in dwarf.line_program_for_CU(unit).get_entries():
                if entry.state:
                    rows.append(LineRow(entry.state.address, entry.state.line, entry.state.file))
                    if entry.state.end_sequence:
                        sequences.append(rows)
                        rows = []
    return sequences


def read_llvm_frames(path, addresses, *flags):
    """Map each address to llvm-symbolizer's frames: (function, file, line, column), with None for unknown."""
    input_text = "".join(f"{address:#x}\n" for address in addresses)
    output = run_tool("llvm-symbolizer-19", "--output-style=JSON", f"--obj={path}", *flags, stdin=input_text)
    return {
        int(answer["Address"], 16): [_parse_frame(frame) for frame in answer["Symbol"]]
        for answer in map(json.loads, output.splitlines())
    }


def _parse_frame(frame):
    file = os.path.normpath(frame["FileName"]) if frame["FileName"] else None
    return frame["FunctionName"] or None, file, frame["Line"] or None, frame["Column"] or None
