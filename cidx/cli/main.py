"""The `cidx` command: its subcommand table and entry point."""

import gc
import io
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from cidx.cli.error_reporting import report_failures
from cidx.cli.notices import print_notice_summaries

_GC_THRESHOLD = 50_000  # more objects than a lookup allocates

# Each command's "module:function" in cidx.cli.commands. Only the invoked command is imported.
COMMANDS = {
    "build": "build:run_build",
    "where": "where:run_where",
    "line": "lookups:run_line",
    "symbol": "lookups:run_symbol",
    "disasm": "lookups:run_disasm",
    "refs": "refs:run_refs",
    "cfg": "graphs:run_cfg",
    "loops": "graphs:run_loops",
    "calls": "graphs:run_calls",
    "follow": "follow:run_follow",
    "kernels": "kernels:run_kernels",
    "diff": "diff:run_diff",
    "size": "size:run_size",
    "symbolize": "symbolize:run_symbolize",
    "backtrace": "backtrace:run_backtrace",
    "profile": "profile:run_profile",
    "annotate": "annotate:run_annotate",
    "import": "imports:import_commands",
    "sql": "sql:run_sql",
    "export": "export:run_export",
    "objects": "objects:run_objects",
    "remove": "objects:run_remove",
    "prune": "objects:run_prune",
    "check": "check:run_check",
    "merge": "merge:run_merge",
    "upgrade": "merge:run_upgrade",
}


def _show_version(is_requested: bool) -> None:
    if is_requested:
        from cidx import __version__

        print(f"cidx {__version__}")
        raise typer.Exit


def _handle_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Index code objects once, then answer address, line and symbol lookups from one SQLite file."""


def create_application(command_name: str | None = None) -> typer.Typer:
    app = typer.Typer(
        callback=_handle_global_options,
        add_completion=command_name is None,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [command_name] if command_name else COMMANDS:
        module, _, function = COMMANDS[name].partition(":")
        command = getattr(import_module(f"cidx.cli.commands.{module}"), function)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    gc.set_threshold(_GC_THRESHOLD)
    command_name = sys.argv[1] if len(sys.argv) > 1 and sys.argv[1] in COMMANDS else None
    if command_name != "build":  # a build must survive a closed cluster socket
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with report_failures(error_status=2):
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            create_application(command_name)(prog_name="cidx")
        finally:
            print_notice_summaries()
            gc.freeze()  # skips the interpreter's full garbage collection at exit
