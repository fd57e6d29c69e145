"""Making core files, and reading their stacks with gdb and eu-stack."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

import cidx
from tests.support import SOURCES, require_tools, run_tool

FAULTS = SOURCES / "faults.c"
OPTIMIZED = ["-O2", "-g", "-fomit-frame-pointer", "-pthread"]
AARCH64_GCC = "aarch64-linux-gnu-gcc-12"
AARCH64_ROOT = "/usr/aarch64-linux-gnu"

# Prints the physical frames of each thread. gdb derives tail-call frames from DWARF; they are not on the stack.
_GDB_SCRIPT = """
import json
stacks = {}
for thread in gdb.selected_inferior().threads():
    thread.switch()
    frame, frames, lines = gdb.newest_frame(), [], []
    while frame:
        source = frame.find_sal()
        lines += [[source.symtab.filename.split("/")[-1], source.line]] if source.symtab else []
        if frame.type() != gdb.INLINE_FRAME:
            frames += [[frame.pc(), lines]] if frame.type() != gdb.TAILCALL_FRAME else []
            lines = []
        frame = frame.older()
    stacks[thread.ptid[1]] = frames
print("STACKS", json.dumps(stacks))
"""


def dump_core(program, *arguments, emulator=(), coredump_filter=0x33, environment=None):
    """Run `program` until it crashes, and return the core that the kernel, or else `emulator`, wrote."""
    require_tools(*emulator[:1])
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    if not emulator and not pattern.startswith("core"):
        pytest.skip(f"needs core_pattern to be core, not {pattern}")
    directory = Path(tempfile.mkdtemp(prefix="core-", dir=program.parent))
    if emulator:
        (directory / "core").mkdir()  # prevents the core of the emulator itself
    script = f'ulimit -c unlimited; echo {coredump_filter} > /proc/self/coredump_filter; exec "$@"'
    command = ["sh", "-c", script, "sh", *emulator, program, *arguments]
    variables = os.environ | (environment or {})
    assert (
        subprocess.run(command, cwd=directory, env=variables, capture_output=True, timeout=120).returncode < 0
    )
    [core] = directory.glob("qemu_*.core" if emulator else "core*")
    return core


def run_gdb(program, *commands, core=None, tool="gdb"):
    options = [
        "-iex",
        "set debuginfod enabled off",
        "-iex",
        "set debug-file-directory",
        "-iex",
        "set auto-load off",
    ]
    options += ["-iex", f"set sysroot {AARCH64_ROOT}"] if tool == "gdb-multiarch" else []
    options += [word for command in commands for word in ("-ex", command)]
    return run_tool(tool, "-nx", "-batch", *options, program, *filter(None, [core]), cwd=program.parent)


def read_gdb_stacks(program, core, tool="gdb"):
    """Map each thread id to its frames: an address, and the (file name, line) of its inlined calls and itself."""
    limits = ["set backtrace past-main on", "set backtrace past-entry on"]
    output = run_gdb(program, *limits, f"python exec({_GDB_SCRIPT!r})", core=core, tool=tool)
    stacks = json.loads(output.partition("STACKS")[2])
    return {
        int(thread_id): [(address, list(map(tuple, lines))) for address, lines in frames]
        for thread_id, frames in stacks.items()
    }


def read_elfutils_stacks(program, core):
    """Map each thread id to the addresses of its frames."""
    threads = run_tool("eu-stack", "-q", "-n", "0", "--core", core, "-e", program).split("TID ")[1:]
    return {
        int(text.partition(":")[0]): [int(address, 16) for address in re.findall(r"#\d+ +(0x\w+)", text)]
        for text in threads
    }


def list_addresses(backtrace):
    return {thread.id: [frame.runtime_address for frame in thread.frames] for thread in backtrace.threads}


def list_lines(frame):
    """Return the (file name, line) of the inlined calls of `frame`, and its own."""
    source_frames = frame.location.frames if isinstance(frame.location, cidx.Location) else ()
    return [(os.path.basename(source.file), source.line) for source in source_frames if source.line]


def list_symbols(thread):
    return [getattr(frame.location, "symbol", None) for frame in thread.frames]


def assert_equal_to_gdb(backtrace, program, core, tool="gdb"):
    """Assert that all addresses are gdb's, and all lines where gdb has them: it reads no separate debug files here."""
    expected = read_gdb_stacks(program, core, tool)
    assert list_addresses(backtrace) == {
        thread_id: [address for address, _ in frames] for thread_id, frames in expected.items()
    }
    for thread in backtrace.threads:
        assert thread.stopped is None
        pairs = [
            (list_lines(frame), lines)
            for frame, (_, lines) in zip(thread.frames, expected[thread.id], strict=True)
        ]
        assert [actual for actual, lines in pairs if lines] == [lines for _, lines in pairs if lines] != []


def find_core_offset(core, address):
    """Return the offset in `core` of the memory at `address`."""
    with core.open("rb") as stream:
        return next(ELFFile(stream).address_offsets(address))
