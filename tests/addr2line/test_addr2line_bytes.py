"""cidx-addr2line prints names that are not UTF-8 as GNU addr2line does, but no control characters."""

import os

import pytest

from tests.addr2line.test_addr2line import Command
from tests.support import get_symbol_address

PATHS = [
    b"caf\xe9.c",
    b"d\xe9j\xe0/\xff.c",
    rb"src\x86\literal\xe9.c",
    b"mixed\\xe8\xe8.c",
    "wide\u3000space\u00e9.c".encode(),
]


def compile_program(work, paths, *flags):
    """Compile one function for each of `paths`, and return their addresses."""
    functions = [
        '#line 1 "{}"\nint f{}(void) {{ return 0; }}'.format(
            "".join(f"\\{byte:03o}" for byte in path), number
        )
        for number, path in enumerate(paths)
    ]
    program = work.run_gcc("-g", *flags, "-shared", "-nostdlib", work.write("a.c", "\n".join(functions)))
    return [hex(get_symbol_address(program, f"f{number}")) for number in range(len(paths))]


def run_both(work, *arguments):
    """Return the output of cidx-addr2line and of GNU addr2line, as bytes."""
    command = Command(work)
    return [
        os.fsencode(work.run(tool, *arguments, env=command.env)) for tool in (str(command.path), "addr2line")
    ]


@pytest.mark.parametrize(("flags", "is_separate"), [(("-gdwarf-4",), False), (("-gdwarf-5", "-gz"), True)])
def test_paths_equal_gnu(work, flags, is_separate):
    addresses = compile_program(work, PATHS, *flags)
    if is_separate:
        work.run_objcopy("a.out", "--only-keep-debug", out="a.debug")
        work.run_objcopy("a.out", "--strip-debug", "--add-gnu-debuglink=a.debug", out="a.out")
    actual, expected = run_both(work, *addresses)
    assert all(path in expected for path in PATHS[1:])
    assert actual.splitlines()[1:] == expected.splitlines()[1:]
    assert actual.splitlines()[0].endswith(b"/caf\xe9.c:1")


@pytest.mark.parametrize(("option", "name"), [("-f", b"_Z4caf\xe9v"), ("-fC", b"caf\xe9()")])
def test_function_name_equals_gnu(work, option, name):
    source = work / "a.s"
    source.write_bytes(b'.type "_Z4caf\xe9v", @function\n"_Z4caf\xe9v": ret\n.size "_Z4caf\xe9v", 1\n')
    work.run_gcc("-c", source)
    actual, expected = run_both(work, option, "0")
    assert actual.splitlines()[0] == expected.splitlines()[0] == name


def test_control_characters_are_escaped_and_nothing_else(work):
    addresses = compile_program(work, [b"a\\b\n\x1b[2J\x9b\xc2\x85\xe2\x80\xa8\xe9.c"])
    actual, _ = run_both(work, "-s", *addresses)
    assert actual == rb"a\b\n\x1b[2J\x9b\x85\u2028" + b"\xe9.c:1\n"
