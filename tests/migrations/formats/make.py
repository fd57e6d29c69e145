"""Generates the sample index of a new format: `python -m tests.migrations.formats.make`.

The sample of a released format never changes.
"""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from cidx.store.connection import FORMAT
from tests.indexer.formats.gpu.gpu_tools import compile_hsaco
from tests.indexer.formats.jit.test_jit_code import (
    ADD_AND_RETURN,
    pack_line_record,
    pack_load_record,
    write_jitdump,
)
from tests.support import Workspace, find_elf_section, get_symbol_address, run_cidx

FORMATS_DIRECTORY = Path(__file__).parent
RECORDED_DIRECTORY = "/opt/sample"


def populate_index(work, db):
    def run_command(*arguments):
        result = run_cidx(*arguments, "--db", db, cwd=work.directory)
        assert result.status == 0, result.stderr

    shutil.copy(FORMATS_DIRECTORY / "sample.c", work.directory)
    shared = ["-g", "-shared", "-fPIC", "-ffunction-sections", "-Wl,--icf=all,--build-id", "sample.c"]
    work.cross_compile("x86_64-linux-gnu", "-O0", *shared, out="libsample.so")
    run_command("build", "libsample.so", "--label", "old")
    needed = work.write("puts.c", "int puts(const char *text) { return 0; }")
    work.cross_compile("x86_64-linux-gnu", "-shared", needed, out="libputs.so")
    library = work.cross_compile("x86_64-linux-gnu", "-O1", *shared, "-L.", "-lputs", out="libsample.so")
    thumb = work.cross_compile(
        "thumbv7a-linux-gnueabihf", "-O1", "-g", "-gsplit-dwarf", "-c", "sample.c", out="thumb.o"
    )
    (work / "thumb.dwo").unlink()
    work.run("ar", "rc", "libthumb.a", thumb.name)
    jit = write_jitdump(
        work,
        pack_line_record(0x1000, (0x1000, 7, b"a.lua")),
        pack_load_record(5, 0x1000, "jitted", ADD_AND_RETURN),
    )
    run_command("build", library, "libthumb.a", compile_hsaco(work, "gfx90a"), jit)
    (work / "rom.bin").write_bytes(bytes.fromhex("1f2003d5 c0035fd6"))
    run_command("build", "--raw", "a64", "rom.bin@0xffffffc000080000")
    work.write("rom.csv", "start,end,file,line\n0xffffffc000080000,0xffffffc000080008,rom.s,12")
    run_command("import", "lines", "rom.csv", "-o", "rom.bin")
    run_command("import", "cfg", work.write("spin.dot", "digraph spin { start -> again -> again -> done }"))
    hot, text = get_symbol_address(library, "sum"), find_elf_section(library, ".text")
    offsets = [
        get_symbol_address(library, name) - text.address + text.file_offset for name in ("sum", "choose")
    ]
    stack = (
        "app 1 1.000000: 1 cycles:\n" + "".join(f"\t{offset:x} ({library})\n" for offset in offsets) + "\n"
    )
    run_command("profile", work.write("perf.txt", stack * 3), "--save", "monday")
    run_command("import", "table", "notes", work.write("notes.csv", f"address,note\n{hot:#x},hot"))


def main():
    with tempfile.TemporaryDirectory() as directory:
        work = Workspace(directory)
        populate_index(work, work / "cidx.db")
        with closing(sqlite3.connect(work / "cidx.db", isolation_level=None)) as connection:
            connection.execute(
                "CREATE VIEW noted AS SELECT name, note FROM notes JOIN functions USING (address)"
            )
            for table, column in connection.execute(
                "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c"
                " WHERE t.type = 'table' AND c.type = 'TEXT'"
            ).fetchall():
                connection.execute(
                    f'UPDATE {table} SET "{column}" = replace("{column}", ?, ?)',
                    [directory, RECORDED_DIRECTORY],
                )
            connection.execute("VACUUM INTO ?", [str(FORMATS_DIRECTORY / f"format_{FORMAT}.db")])


if __name__ == "__main__":
    main()
