"""Building PE files with clang and lld, which need no Windows SDK, and reading them with LLVM's tools."""

import re
from pathlib import Path
from typing import NamedTuple

from tests.support.processes import run_tool

TARGETS = {"x86-64": "x86_64", "i386": "i686", "aarch64": "aarch64"}
_LIBRARY_DEFINITION = """
    LIBRARY lib.dll
    EXPORTS
      scale
      through_thunk
      by_ordinal @40 NONAME
      relocated
      factor DATA
"""


class WindowsProgram(NamedTuple):
    """app.exe imports from lib.dll, and through facade.dll, which only forwards to it."""

    app: Path
    pdb: Path
    library: Path
    facade: Path


def compile_coff(work, source, *flags, arch="x86-64", environment="msvc"):
    debug = ["-g", "-gcodeview"] if environment == "msvc" else ["-gdwarf-5"]
    target = f"--target={TARGETS[arch]}-pc-windows-{environment}"
    out = f"objects/{Path(source).stem}-{arch}-{environment}.obj"
    return work.run_clang(target, *debug, "-O2", "-fno-exceptions", *flags, "-c", source, out=out)


def link_pe(work, *args, out):
    (work / out).parent.mkdir(exist_ok=True)
    work.run("lld-link-19", "/nodefaultlib", "/subsystem:console", "/safeseh:no", *args, f"/out:{work / out}")
    return work / out


def build_program(work, *link_flags, arch="x86-64", compile_flags=(), environment="msvc", directory="bin"):
    """Link the program and its DLLs in `directory`. `link_flags` apply to the program."""
    options = {"arch": arch, "environment": environment}
    library_object = compile_coff(work, work.copy("windows_lib.c"), **options)
    definition = work.write("lib.def", _LIBRARY_DEFINITION)
    library = link_pe(
        work, "/dll", "/noentry", "/debug", f"/def:{definition}", library_object, out=f"{directory}/lib.dll"
    )
    facade = link_pe(
        work,
        "/dll",
        "/noentry",
        "/export:forwarded=lib.relocated",
        compile_coff(work, work.write("empty.c", ""), **options),
        out=f"{directory}/facade.dll",
    )
    source = work.copy("windows_app.cc", "windows_app.h")
    app = link_pe(
        work,
        "/entry:start",
        "/debug" if environment == "msvc" else "/debug:dwarf",
        *link_flags,
        compile_coff(work, source, *compile_flags, **options),
        library.with_suffix(".lib"),
        facade.with_suffix(".lib"),
        out=f"{directory}/app.exe",
    )
    return WindowsProgram(app, app.with_suffix(".pdb"), library, facade)


def make_windows_seeds(work):
    """Return inputs for the fuzzer. The programs record a PDB that is not beside their mutated copies."""
    programs = [build_program(work, "/pdbaltpath:absent.pdb", arch=arch, directory=arch) for arch in TARGETS]
    with_dwarf = build_program(work, "/lldmingw", environment="gnu").app
    return [*(program.app for program in programs), programs[0].pdb, programs[0].library, with_dwarf]


def read_image_base(path):
    return int(re.search(r"ImageBase: (0x\w+)", run_tool("llvm-readobj-19", "--file-headers", path))[1], 16)


def read_procedures(path):
    """Return the address range of each procedure in the PDB of `path`, all of which are in its first section."""
    listing = run_tool("llvm-pdbutil-19", "dump", "-symbols", path.with_suffix(".pdb"))
    text = read_image_base(path) + 0x1000
    pattern = r"S_[GL]PROC32 .*`(.*)`\n.*addr = 0001:(\d+), code size = (\d+)"
    return {
        name: range(text + int(offset), text + int(offset) + int(size))
        for name, offset, size in re.findall(pattern, listing)
    }


def read_store_key(pdb):
    """Return the GUID and age of `pdb` as a symbol store's directory name."""
    summary = run_tool("llvm-pdbutil-19", "dump", "-summary", pdb)
    guid, age = re.search(r"GUID: \{(.*)\}", summary)[1], int(re.search(r"Age: (\d+)", summary)[1])
    return f"{guid.replace('-', '')}{age:X}"
