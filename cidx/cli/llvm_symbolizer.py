"""The `llvm-symbolizer-cidx` entry point. Sanitizers accept a symbolizer only if its name starts like LLVM's."""

import gc
import os
import signal
import sys

from cidx import __version__
from cidx.addr2line.llvm.arguments import USAGE, Options, parse_arguments
from cidx.addr2line.llvm.responder import Responder
from cidx.cli.command_link import create_command_link
from cidx.cli.error_reporting import report_failures
from cidx.cli.streams import iter_available_lines
from cidx.cli.terminal import is_color_enabled, print_notice


def _filter_markup(options: Options) -> None:
    from cidx.addr2line.llvm.markup_filter import MarkupFilter
    from cidx.cli.log_input import iter_log_batches

    has_color = is_color_enabled() if options.color == "auto" else options.color == "always"
    markup_filter = MarkupFilter(options, has_color, print_notice)
    for data, _ in iter_log_batches(sys.stdin.buffer):  # type: ignore[arg-type]
        sys.stdout.buffer.write(markup_filter.filter_text(data))
        sys.stdout.buffer.flush()
    sys.stdout.buffer.write(markup_filter.finish())


def _answer_requests(options: Options) -> None:
    responder = Responder(options, print_notice)
    if (error_output := responder.check_object()) is not None:
        sys.stdout.buffer.write(error_output)
        sys.exit(1)
    if options.requests:
        sys.stdout.buffer.write(responder.printer.join_replies(responder.answer_lines(options.requests)))
        return
    for data in iter_available_lines(sys.stdin.buffer):  # type: ignore[arg-type]
        lines = os.fsdecode(data).replace("\r", "").removesuffix("\n").split("\n")
        sys.stdout.buffer.writelines(responder.answer_lines(lines))
        sys.stdout.buffer.flush()


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    gc.disable()
    with report_failures(error_status=1):
        options = parse_arguments(sys.argv[1:])
        if "help" in options.switches:
            print(USAGE, end="")
        elif "version" in options.switches:
            print(f"llvm-symbolizer-cidx {__version__}")
        elif options.link_directory is not None:
            create_command_link(options.link_directory, "llvm-symbolizer")
        elif "filter-markup" in options.switches:
            _filter_markup(options)
        else:
            _answer_requests(options)
