"""Text from a binary stays text in every output format."""

import csv
import io
import os
import pty
import re
import subprocess
import sys
import tty
from contextlib import suppress

import pytest

from tests.support import build_test_index, get_symbol_address, make_cidx_environment

CONTROL_CHARACTERS = "\r=1+2\x1b]0;title\x07\x9b\u202e"
NAME = f"evil{CONTROL_CHARACTERS}"
SOURCE = r"""
#line 1 "evil\r=1+2\033]0;title\007.c"
int f(int n) { while (n > 9) n /= 2; return n; }
int main(int n, char **v) { return f(n); }
"""
COMMANDS = [
    ["objects"],
    ["where", "{address}"],
    ["symbol", "evil*"],
    ["disasm", "{address}"],
    ["cfg", "{address}"],
    ["loops"],
    ["calls", "main"],
    ["follow", "{address}"],
    ["profile", "{samples}"],
    ["annotate", "{address}", "--profile", "{samples}"],
    ["sql", f'SELECT name AS "{NAME}" FROM symbols'],
]


@pytest.fixture(scope="module")
def make_command(module_work):
    program = module_work.run_gcc("-g", module_work.write("a.c", SOURCE))
    address = hex(get_symbol_address(program, "f"))
    index = build_test_index(module_work.run_objcopy(program, "--redefine-sym", f"f={NAME}", out=NAME))
    values = {"address": address, "samples": module_work.write("samples", address)}

    def make(arguments, format):
        arguments = [argument.format(**values) for argument in arguments]
        return [sys.executable, "-m", "cidx", *arguments, "--format", format, "--db", index.db]

    return make


def run_on_terminal(command):
    controller, terminal = pty.openpty()
    tty.setraw(terminal)  # no newline translation
    environment = make_cidx_environment() | {"NO_COLOR": "1"}
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment) as child:
        os.close(terminal)
        output = b""
        with suppress(OSError):  # EIO is the end of a terminal's output
            while chunk := os.read(controller, 65536):
                output += chunk
    os.close(controller)
    assert child.returncode == 0, output
    return output.decode()


@pytest.mark.parametrize(
    ("arguments", "format"),
    [(arguments, "text") for arguments in COMMANDS]
    + [(arguments, format) for arguments in (COMMANDS[1], COMMANDS[-1]) for format in ("csv", "json")]
    + [(["cfg", "{address}"], "dot")],
)
def test_terminal_receives_no_control_characters(make_command, arguments, format):
    output = run_on_terminal(make_command(arguments, format))
    assert re.search(r"evil\\+r=1\+2", output) and output.replace("\n", "").isprintable()


@pytest.mark.parametrize("arguments", [["symbol", "evil*"], COMMANDS[-1]])
def test_redirected_csv_preserves_a_name_in_one_cell(make_command, arguments):
    output = subprocess.check_output(make_command(arguments, "csv"), env=make_cidx_environment()).decode()
    rows = list(csv.reader(io.StringIO(output, newline="")))
    cells = [cell for row in rows for cell in row]
    assert NAME in cells and not any(cell.startswith("=") for cell in cells)
    assert len(set(map(len, rows))) == 1
