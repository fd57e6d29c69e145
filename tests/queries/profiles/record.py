"""Regenerate the assembly and the recordings in recorded/. Requires x86-64, g++, lld and perf."""

import json
import tempfile

from tests.queries.profiles.programs import PROGRAMS, RECORDED, SOURCE_DIRECTORY, get_layout, link_unchecked
from tests.support import Workspace, run_tool

ASSEMBLY = {
    "chase-O0.s": ("chase.cpp", "-O0"),
    "chase-O2.s": ("chase.cpp", "-O2"),
    "edges.s": ("edges.c", "-O1"),
}
PAGE_ALIGNMENT = '\t.section .text.startup,"ax",@progbits\n\t.p2align 12\n\t.text\n\t.p2align 12\n'
MAPPINGS = ["--show-mmap-events", "--show-task-events"]
# One recording of chase-lld, whose file offsets are not its addresses, in each common text format.
TEXT_FORMATS = {
    "default": [],
    "default-flat": ["-G"],
    "mappings-flat": ["-G", *MAPPINGS],
    "no-offsets-flat": ["-G", "-F", "comm,tid,time,event,ip,sym,dso"],
    "no-files": ["-F", "comm,pid,tid,event,ip,sym,symoff"],
    "no-times": ["-F", "event,ip,dso"],
    "addresses-flat": ["-G", "-F", "ip", "--show-mmap-events"],
    "source-lines-flat": ["-G", "-F", "+srcline,+misc"],
    "no-symbols-flat": ["-G", "-F", "pid,time,event,ip,dso"],
}


def save_output(work, name, *command):
    text = work.run("perf", *command, "-i", "perf.data").replace(str(work.directory), SOURCE_DIRECTORY)
    (RECORDED / name).write_text(text)


def record_program(work, program, *options):
    timer = ["-N", "-q", "-e", "cpu-clock:u", "--buildid-mmap", "-o", "perf.data"]
    work.run("perf", "record", *timer, *options, "--", program, "2500000")


def main(work):
    for name, (source, level) in ASSEMBLY.items():
        options = [
            level,
            "-g1",
            "-fno-omit-frame-pointer",
            "-fno-ident",
            f"-fdebug-prefix-map={RECORDED}={SOURCE_DIRECTORY}",
        ]
        text = run_tool("gcc", "-S", *options, source, "-o", "-", cwd=RECORDED, env={"PWD": str(RECORDED)})
        (RECORDED / name).write_text(PAGE_ALIGNMENT + text)
    programs = {name: link_unchecked(work, name) for name in PROGRAMS}
    (RECORDED / "layouts.json").write_text(
        json.dumps({name: get_layout(program) for name, program in programs.items()}) + "\n"
    )
    for name, program in programs.items():
        record_program(work, program, "-F", "300", *(["-g"] if name in ("chase-O0", "chase-lld") else []))
        save_output(work, f"{name}.txt", "script", *MAPPINGS, "-F", "comm,pid,tid,time,period,event,ip,dso")
        totals = ["--no-children", "--no-demangle", "-g", "none", "-F", "sample,sym", f"--dsos={name}"]
        save_output(work, f"{name}.report", "report", "--stdio", "-q", *totals)
        for text_format, options in TEXT_FORMATS.items() if name == "chase-lld" else ():
            save_output(work, f"{name}.{text_format}.txt", "script", *options)
    record_program(work, programs["chase-O0"], "-F", "100", "--call-graph", "dwarf")
    save_output(work, "chase-O0.unwound.txt", "script")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Workspace(directory))
