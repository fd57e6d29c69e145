"""AMD code objects with padding and AGPRs, and their index in format 1.

With a cidx that writes format 1 installed, `python -m tests.indexer.formats.gpu.amd_samples` writes FORMAT_1_INDEX.
"""

import lzma
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support import Workspace, build_test_index

FORMAT_1_INDEX = Path(__file__).with_name("amd_format_1.db.xz")
# The target, the highest registers that a kernel uses, and its expected VGPR and AGPR counts.
REGISTER_CASES = [
    ("gfx906", ["v4"], (5, None)),
    ("gfx908", ["v4"], (5, 0)),
    ("gfx908", ["v7", "a2"], (8, 3)),
    ("gfx908", ["v4", "a9"], (None, 10)),
    ("gfx90a:xnack-", ["v7", "a2"], (8, 3)),
    ("gfx90a", ["v4"], (5, 0)),
    ("gfx942", ["v7", "a31"], (8, 32)),
    ("gfx942", ["v4", "a2"], (8, 3)),
]


def compile_register_kernel(work, target, registers):
    name = "_".join([target.partition(":")[0], *registers])
    clobbers = ", ".join(f'"{register}"' for register in registers)
    source = work.write(f"{name}.cl", f'kernel void k(void) {{ __asm volatile("" ::: {clobbers}); }}')
    flags = ("--target=amdgcn-amd-amdhsa", f"-mcpu={target}", "-nogpulib", "-O2", "-c")
    return work.run_clang(*flags, source.name, out=f"{name}.o")


def link_padded_functions(work, name, target, body="", has_sizes=True):
    """Link the functions `first` and `second` 256 bytes apart. Each is `body` and then s_endpgm."""
    objects = []
    for function in ("first", "second"):
        size = f".size {function}, . - {function}" if has_sizes else ""
        text = f".p2align 8\n.globl {function}\n.type {function}, @function\n{function}:\n{body}\ns_endpgm\n{size}"
        source = work.write(f"{function}.s", text)
        objects.append(work.assemble("amdgcn-amd-amdhsa", f"-mcpu={target}", source, out=f"{function}.o"))
    return work.run_lld("-shared", *objects, out=f"{name}.hsaco")


def index_samples(work):
    """Index the samples in several builds, each of which makes its own pool of instruction forms."""
    zero_variable = "s_endpgm\n.type zero, @object\nzero: .long 0\n.size zero, 4"
    builds = [
        [link_padded_functions(work, "illegal", "gfx1100", "s_cbranch_scc0 1\nv_illegal")],
        [
            link_padded_functions(work, "sized", "gfx900"),
            link_padded_functions(work, "sizeless", "gfx942", has_sizes=False),
            link_padded_functions(work, "wave32", "gfx1030"),
        ],
        [link_padded_functions(work, "variable", "gfx906", zero_variable)],
        [compile_register_kernel(work, target, registers) for target, registers, _ in REGISTER_CASES],
    ]
    return [build_test_index(*paths, db=work / "samples.db") for paths in builds][-1]


def write_format_1_index():
    with tempfile.TemporaryDirectory() as directory:
        work = Workspace(directory)
        with closing(sqlite3.connect(index_samples(work).db, isolation_level=None)) as connection:
            assert connection.execute("PRAGMA user_version").fetchone() == (1,)
            for table in ("objects", "object_paths"):
                connection.execute(f"UPDATE {table} SET path = replace(path, ?, '/opt/sample')", [directory])
            connection.execute("VACUUM INTO ?", [str(work / "compact.db")])
        FORMAT_1_INDEX.write_bytes(lzma.compress((work / "compact.db").read_bytes()))


if __name__ == "__main__":
    write_format_1_index()
