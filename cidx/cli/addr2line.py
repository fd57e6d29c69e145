"""The `cidx-addr2line` entry point. Callers start one process per object, so it does not import Typer."""

import gc
import os
import signal
import sys
from collections.abc import Iterable
from functools import partial

from cidx import __version__
from cidx.addr2line.arguments import USAGE, parse_arguments
from cidx.addr2line.engine import open_file
from cidx.addr2line.keep_alive import KeepAlive
from cidx.addr2line.translator import Translator
from cidx.cli.command_link import create_command_link
from cidx.cli.error_reporting import report_failures
from cidx.cli.streams import iter_available_lines
from cidx.cli.terminal import print_notice


def _translate(options: dict[str, str], addresses: list[str]) -> None:
    gc.disable()
    translator = Translator(open_file(options.get("exe", "a.out"), print_notice), options)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    batches: Iterable[str] = ["\n".join(address.replace("\n", " ") for address in addresses) + "\n"]
    if not addresses:
        batches = map(os.fsdecode, iter_available_lines(sys.stdin.buffer))  # type: ignore[arg-type]
    keep_alive = KeepAlive()
    for batch in batches:
        lines = batch.removesuffix("\n").split("\n")
        prefix = b"" if addresses else translator.predict_output(lines[0])
        keep_alive.write_output(prefix, partial(translator.translate_lines, lines))


def main() -> None:
    with report_failures(error_status=1):
        options, addresses = parse_arguments(sys.argv[1:])
        if "help" in options:
            print(USAGE, end="")
        elif "version" in options:
            print(f"cidx-addr2line {__version__}")
        elif "link" in options:
            create_command_link(options["link"], "addr2line")
        else:
            _translate(options, addresses)
