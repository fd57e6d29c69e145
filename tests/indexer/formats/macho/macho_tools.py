"""Building Mach-O files with LLVM's tools, and reading them with its dumpers."""

import re
import struct

from tests.support import SOURCES, run_tool

DISPATCH = SOURCES / "dispatch.c"
ARCHITECTURES = ["arm64", "x86_64"]


def compile_macho(work, architecture, *args, out):
    return work.run_clang(f"--target={architecture}-apple-macos13", "-O2", "-c", *args, out=out)


def link_macho(work, architecture, *args, out):
    """Link with LC_DYLD_INFO, unless `args` has -fixup_chains. Undefined symbols become imports."""
    platform = ["-arch", architecture, "-platform_version", "macos", "13", "13"]
    options = ["-no_fixup_chains", "-undefined", "dynamic_lookup"]
    return work.compile("ld64.lld-19", *platform, *options, *args, out=out)


def build_dispatch(work, architecture, *link_flags, out, compile_flags=()):
    compiled = compile_macho(work, architecture, "-g", *compile_flags, DISPATCH, out=f"{out}.o")
    return link_macho(work, architecture, compiled, *link_flags, out=out)


def make_dsym(work, binary, *flags, out):
    return work.compile("dsymutil-19", *flags, binary, out=out)


def get_dwarf_file(dsym):
    [path] = (dsym / "Contents/Resources/DWARF").iterdir()
    return path


def make_universal(work, *args, out):
    (work / out).parent.mkdir(parents=True, exist_ok=True)
    work.run("llvm-lipo-19", "-create", *args, "-output", out)
    return work / out


def strip_macho(work, binary, *, out):
    return work.compile("llvm-strip-19", binary, out=out)


def read_uuid(path):
    """Return the UUID of a thin file as Apple's tools print it."""
    return run_tool("llvm-dwarfdump-19", "--uuid", path).split()[1]


def read_symbol_addresses(path):
    """Map the name of each defined symbol, without its underscore, to its address."""
    rows = re.findall(r"^([0-9a-f]{16}) \S _(.+)$", run_tool("llvm-nm-19", path), re.MULTILINE)
    return {name: int(address, 16) for address, name in rows}


def dump_macho(path, *flags):
    return run_tool("llvm-objdump-19", "--macho", *flags, path)


def read_instruction_addresses(path):
    """Return the addresses of the instructions of __text, without those of its data in code."""
    rows = re.findall(r"^ *([0-9a-f]+):\t([a-z])", dump_macho(path, "-d", "--no-show-raw-insn"), re.MULTILINE)
    return [int(address, 16) for address, _ in rows]


def find_command(data, command_type):
    """Return the offset of the first load command of `command_type` in the thin file `data`."""
    offset = 32
    while (header := struct.unpack_from("<II", data, offset))[0] & 0xFF != command_type:
        offset += header[1]
    return offset


def write_patched(work, original, *patches, out):
    """Write a copy of `original` with each (offset, bytes) of `patches`."""
    data = bytearray(original.read_bytes())
    for offset, patch in patches:
        data[offset : offset + len(patch)] = patch
    (work / out).write_bytes(data)
    return work / out


def make_macho_seeds(work):
    """Build inputs for the fuzzer that together cover every Mach-O reader."""
    program = build_dispatch(work, "x86_64", out="macho-opcodes")
    chained = build_dispatch(work, "arm64", "-dylib", "-fixup_chains", out="macho-chained")
    objects = [work / "macho-opcodes.o", work / "macho-chained.o"]
    dwarf_file = make_dsym(work, program, "--flat", out="macho-dsym")
    return [program, chained, *objects, dwarf_file, make_universal(work, *objects, out="macho-universal")]


def list_macho_ranges(data):
    """Return the (offset, size) ranges of a thin file for the fuzzer: its load commands, and all but its padding."""
    (commands_size,) = struct.unpack_from("<I", data, 20)
    runs = re.finditer(rb"(?:\0{0,32}[^\0])+", data)
    return [(0, 32 + commands_size), *((run.start(), len(run[0])) for run in runs)]
