"""Fuzzing the readers with mutations of the test fixtures.

python -m tests.fuzz.mutation MINUTES [FIRST_SEED]
"""

import io
import random
import re
import resource
import sys
import tempfile
import time
import traceback
from pathlib import Path

from elftools.elf.elffile import ELFFile

import cidx
from tests.indexer.formats.go.go_samples import make_go_seed
from tests.indexer.formats.gpu.gpu_tools import compile_cuda, compile_hip, compile_hsaco
from tests.indexer.formats.jit.test_jit_code import (
    ADD_AND_RETURN,
    pack_line_record,
    pack_load_record,
    write_jitdump,
)
from tests.indexer.formats.macho.macho_tools import list_macho_ranges, make_macho_seeds
from tests.indexer.formats.test_packages import make_package_seeds
from tests.indexer.formats.wasm.wasm_samples import compile_wasm
from tests.support import Workspace
from tests.support.windows import make_windows_seeds

EDGE_VALUES = [0, 1, 0x7F, 0x80, 0xFF, 0xFFFF, 0x7FFFFFFF, 0xFFFFFFFF, (1 << 63) - 1, 1 << 63, (1 << 64) - 1]
MAX_CPU_SECONDS = 10
LOG = """
    Compiled method (c2) 1 1 4 Hot::sum (27 bytes)
    [MachCode]
    [Entry Point]
      0x00007f0000001000: ;*iadd
                          ; - Hot::square@2 (line 2)
                          ; - Hot::sum@17 (line 6)
      0x00007f0000001000: 4801 f748 | 89f8 c3
    [/MachCode]
"""


def make_seeds(work):
    """Build small inputs that together cover every reader."""
    source = work.copy("inlined.c", "inlined.h")
    ledger = work.copy("ledger.cc", "ledger.h")
    size_flags = ["-O2", "-shared", "-fPIC", "-Wl,-z,noseparate-code"]
    library = work.run_gcc("-gdwarf-5", *size_flags, source, out="gcc5.so")
    relocatable = work.run_gcc("-g", "-O2", "-c", "-ffunction-sections", source, out="x86.o")
    work.run(
        "ar", "rc", "both.a", relocatable, work.run_gcc("-g", "-c", source, out="a-member-with-a-long-name.o")
    )
    rows = pack_line_record(0x1000, (0x1000, 7, b"a.lua"), (0x1003, 8, b"\xff"))
    paths = [
        library,
        relocatable,
        work / "both.a",
        work.run_gcc("-gdwarf-3", "-flto", *size_flags, source, out="lto.so"),
        work.run_gcc("-g", "-gsplit-dwarf", *size_flags, source, out="split.so"),
        work.run_gcc("-g", "-fno-asynchronous-unwind-tables", *size_flags, source, out="debug-frame.so"),
        work.run_clangxx("-gdwarf-5", *size_flags, ledger, out="clang.so"),
        work.run_objcopy(library, "--compress-debug-sections=zlib", out="zlib.so"),
        work.run_objcopy(library, "--only-keep-debug", out="only.debug"),
        work.run_objcopy(library, "--strip-sections", out="bare.so", tool="llvm-objcopy-19"),
        work.cross_compile("thumbv7a-linux-gnueabihf", "-g", "-O2", "-shared", "-fPIC", source, out="arm.so"),
        work.cross_compile("riscv64-linux-gnu", "-g", "-O2", "-c", source, out="riscv.o"),
        work.cross_compile("mips-linux-gnu", "-gdwarf-4", "-O2", "-c", source, out="mips.o"),
        compile_hsaco(work, "gfx1100"),
        compile_hip(work, "--cuda-device-only", "--offload-arch=gfx942", out="plain.bundle"),
        compile_hip(
            work, "--cuda-device-only", "--offload-arch=gfx942", "--offload-compress", out="compressed.bundle"
        ),
        compile_cuda(work, "-cubin", "-lineinfo", "-arch=sm_90", out="nest.cubin"),
        compile_cuda(
            work, "-fatbin", "-lineinfo", "-arch=sm_80", "-Xfatbin=-compress-all", out="nest.fatbin"
        ),
        write_jitdump(
            work,
            rows,
            pack_load_record(5, 0x1000, "f", ADD_AND_RETURN),
            pack_load_record(6, 0x1002, "g", ADD_AND_RETURN),
            machine=0,
        ),
        *make_macho_seeds(work),
        *make_windows_seeds(work),
        make_go_seed(work),
        compile_wasm(work),
        work / "divide.wasm.o",
        *make_package_seeds(work),
        work.write("kallsyms", "ffffffff81000000 T _stext\nffffffff81000040 D x\nffffffffc0000000 t f\t[m]"),
        work.write("hot.log", LOG),
        work.write("perf-1.map", "7f0000001000 20 old\n7f0000001010 20 new"),
    ]
    return [(path.name, path.read_bytes(), list_mutation_ranges(path.read_bytes())) for path in paths]


def list_mutation_ranges(data):
    """Return the (offset, size) ranges of `data` to mutate, so that small and large tables weigh equally."""
    if data.startswith(b"\xcf\xfa\xed\xfe"):
        return list_macho_ranges(data)
    if data.startswith((b"MZ", b"Microsoft")):  # most of these files is padding after a short table
        return [
            (match.start(), len(match[0]))
            for match in re.finditer(rb"(?s)[^\0\xff](?:.{0,32}[^\0\xff])*", data)
        ]
    if not data.startswith(b"\x7fELF"):
        return [(0, len(data))]
    elf = ELFFile(io.BytesIO(data))
    sections = [
        (section["sh_offset"], section["sh_size"], section.name)
        for section in elf.iter_sections()
        if section["sh_type"] != "SHT_NOBITS"
    ]
    ranges = [
        (16, 48),
        (0, len(data)),
        (elf["e_phoff"], 56 * elf["e_phnum"]),
        *[(elf["e_shoff"], 40 * elf["e_shnum"])] * 4,
    ]
    ranges += [(offset, size) for offset, size, name in sections for _ in range(4 if "debug" in name else 1)]
    return [(offset, size) for offset, size in ranges if size]


def mutate_bytes(data, ranges, generator):
    data = bytearray(data)
    for _ in range(generator.choice([1, 1, 2, 4, 16])):
        offset, size = generator.choice(ranges)
        position = offset + generator.randrange(size)
        mutation_kind = generator.randrange(4)
        if mutation_kind == 0:
            patch = bytes([data[position % len(data)] ^ 1 << generator.randrange(8)])
        elif mutation_kind == 1:
            patch = generator.randbytes(generator.choice([1, 1, 2, 8]))
        elif mutation_kind == 2:
            width = generator.choice([1, 2, 4, 8])
            position -= (position - offset) % width
            patch = generator.choice(EDGE_VALUES).to_bytes(8, "little")[:width]
        else:
            source = offset + generator.randrange(size)
            patch = data[source : source + generator.randrange(1, 24)]
        data[position : position + len(patch)] = patch
    return bytes(data[: generator.randrange(len(data))] if generator.random() < 0.03 else data)


def try_seed(number, seeds, directory):
    """Index the mutation for seed `number`. Unless it is rejected, the index must be valid and queryable."""
    generator = random.Random(number)
    name, data, ranges = generator.choice(seeds)
    path, db = directory / f"mutated-{name}", directory / "fuzz.db"
    path = directory / "perf-2.map" if name.endswith(".map") else path
    path.write_bytes(mutate_bytes(data, ranges, generator))
    started = time.process_time()
    [outcome] = cidx.build(path, db, jobs=1).outcomes
    if outcome.object_id:
        with cidx.open(db) as index:
            try:
                assert not index.check()
                addresses = [
                    row[0]
                    for row in index.sql(
                        "SELECT address FROM _regions UNION SELECT address FROM _lines LIMIT 200"
                    )
                ]
                assert len(index.where_many(addresses)) == len(addresses)
                assert index.symbol("*") and index.line("*:1-999") and index.disasm("*")
            finally:
                index.remove(outcome.object_id)
    assert time.process_time() - started < MAX_CPU_SECONDS
    return outcome.status


def main(minutes, first_seed=0):
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
    deadline, number, failure_count = time.monotonic() + 60 * float(minutes), int(first_seed), 0
    with tempfile.TemporaryDirectory() as directory:
        seeds = make_seeds(Workspace(directory))
        while time.monotonic() < deadline:
            try:
                try_seed(number, seeds, Path(directory))
            except Exception:
                failure_count += 1
                print(f"seed {number}:\n{traceback.format_exc(-3)}", flush=True)
            number += 1
    print(f"{number - int(first_seed)} mutations, {failure_count} failures")
    return failure_count > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
