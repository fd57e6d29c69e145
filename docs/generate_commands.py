"""Write docs/commands.md from the commands' own help: python -m docs.generate_commands"""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

from cidx.cli.main import create_application

INTRODUCTION = """\
# Commands

`cidx COMMAND --help` prints the same text. Results go to standard output, and progress and notices to standard error.
The exit status is 0; 1 if an operand missed or an input failed; 2 for wrong usage or an unusable index.
`cidx --version` prints the version, `cidx --install-completion` sets up shell completion, `python -m cidx` is
the same command, and `NO_COLOR` disables color. [addr2line.md](addr2line.md) describes `cidx-addr2line`.

## Options that commands share
"""


def _iter_leaf_commands(command: Any, name: str) -> Iterator[tuple[str, Any]]:
    for word, child in getattr(command, "commands", {}).items():
        yield from _iter_leaf_commands(child, f"{name} {word}")
    if not hasattr(command, "commands"):
        yield name, command


def _format_row(parameter: Any) -> str:
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    value = "|".join(getattr(parameter.type, "choices", ())) or parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        names = value
    elif not parameter.is_flag:
        names = f"{names} {value}"
    return "| `{}` | {} |".format(*(cell.replace("|", "\\|") for cell in (names, parameter.help or "")))


def render_reference() -> str:
    commands = dict(_iter_leaf_commands(get_command(create_application()), "cidx"))
    rows = [
        _format_row(parameter)
        for command in commands.values()
        for parameter in command.params
        if parameter.param_type_name == "option"
    ]
    shared = [row for row in dict.fromkeys(rows) if rows.count(row) > len(commands) // 3]
    lines = [INTRODUCTION, "| option | |", "|---|---|", *shared]
    for name, command in commands.items():
        specific_rows = [
            _format_row(parameter) for parameter in command.params if _format_row(parameter) not in shared
        ]
        common = ", ".join(
            f"`{parameter.opts[0]}`" for parameter in command.params if _format_row(parameter) in shared
        )
        lines += ["", f"## {name}", "", inspect.cleandoc(command.help).replace("\b\n", "")]
        lines += ["", "| | |", "|---|---|", *specific_rows] if specific_rows else []
        lines += ["", f"Shared options: {common}."]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("commands.md").write_text(render_reference())
