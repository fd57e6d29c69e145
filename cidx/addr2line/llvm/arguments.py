"""llvm-symbolizer's command line."""

import os
from typing import NamedTuple

from cidx.addr2line.arguments import expand_response_files, split_words
from cidx.core.errors import BadRequest
from cidx.core.llvm_syntax import parse_build_id, parse_integer

USAGE = """\
Usage: llvm-symbolizer-cidx [OPTION]... [REQUEST]...

Show the source line of each address, as llvm-symbolizer does. With no request, read them from standard input.
A request is [CODE|DATA|FRAME] [FILE | BUILDID:HEX] ADDRESS. An address is a number, SYMBOL or SYMBOL+OFFSET.

Options:
  -e, --obj, --exe=FILE           The object of every request.
  --build-id=HEX                  The same, by its build id.
  --output-style=LLVM|GNU|JSON    [default: LLVM]
  -a, --addresses                 Show each address before its result.
  -p, --pretty-print              Put each frame on one line, or indent JSON.
  --verbose                       Show each field on a line of its own.
  -f, --functions[=KIND]          The names to show: linkage, short or none. [default: linkage]
  -C, --demangle, --no-demangle   [default: --demangle]
  -i, --inlines, --no-inlines     [default: --inlines]
  -s, --basenames                 Omit directories from file names.
  --relativenames                 Omit the compile directory from file names.
  --print-source-context-lines=N  Show N lines of source around each position.
  --adjust-vma=OFFSET             Subtract OFFSET from each address.
  --relative-address              Addresses count from a PE file's image base.
  --default-arch=ARCH             The member of a universal binary; FILE:ARCH overrides it.
  --debug-file-directory=DIR      Also search DIR for debug files. --fallback-debug-path is the same,
                                  and --dwp=FILE and --dsym-hint=BUNDLE search the directory that has them.
  --debuginfod                    Download the debug file of an unknown build id from $DEBUGINFOD_URLS.
  --filter-markup                 Copy standard input, replacing symbolizer markup with source positions.
  --color[=always|auto|never]     Color that output.
  --cache-size=N                  Accepted and ignored, as are --dia and --untag-addresses.
  @FILE                           Read more arguments from FILE. Those in $LLVM_SYMBOLIZER_OPTS come first.
  --link=DIR                      Make DIR/llvm-symbolizer a link to this command, for programs that call that name.
  -h, --help                      Show this message.
  -v, --version                   Show the version.

Example:
  ASAN_SYMBOLIZER_PATH=$(command -v llvm-symbolizer-cidx) ./program

It shares its index selection and its cache with cidx-addr2line.
"""

_SHORT_NAMES = {
    "a": "addresses",
    "C": "demangle",
    "e": "obj",
    "f": "functions",
    "h": "help",
    "i": "inlines",
    "p": "pretty-print",
    "s": "basenames",
    "v": "version",
}
_ALIASES = {"exe": "obj", "inlining": "inlines", "print-address": "addresses"}
# A switch also has the forms --no-NAME, --NAME=true and --NAME=false.
_SWITCHES = frozenset(
    [
        "addresses",
        "basenames",
        "debuginfod",
        "demangle",
        "dia",
        "filter-markup",
        "help",
        "inlines",
        "pretty-print",
        "relative-address",
        "relativenames",
        "untag-addresses",
        "use-symbol-table",
        "verbose",
        "version",
    ]
)
_OPTIONAL_VALUES = {"functions": "linkage", "color": "always"}
_SEARCH_DIRECTORIES = ("debug-file-directory", "fallback-debug-path")
_DEBUG_FILES = ("dwp", "dsym-hint")
_REQUIRED_VALUES = frozenset(
    [
        "adjust-vma",
        "build-id",
        "cache-size",
        "default-arch",
        "link",
        "obj",
        "output-style",
        "print-source-context-lines",
    ]
).union(_SEARCH_DIRECTORIES, _DEBUG_FILES)
_CHOICES = {
    "output-style": ("LLVM", "GNU", "JSON"),
    "functions": ("linkage", "short", "none"),
    "color": ("always", "auto", "never"),
}


class Options(NamedTuple):
    requests: list[str]
    switches: frozenset[str]  # the long names of those that are on
    path: str | None
    build_id: str | None
    style: str
    functions: str
    color: str
    context_line_count: int
    vma_adjustment: int
    default_arch: str | None
    debug_dirs: list[str]
    link_directory: str | None


def _split_long_option(argument: str) -> tuple[str, str | None] | None:
    """Return the name and the attached value of `argument`, or None if it is no long option. One dash is enough."""
    name, equals, value = argument[2 if argument.startswith("--") else 1 :].partition("=")
    name = _ALIASES.get(name, name)
    if name.startswith("no-") and name[3:] in _SWITCHES and not equals:
        return name[3:], "false"
    is_known = name in _SWITCHES or name in _OPTIONAL_VALUES or name in _REQUIRED_VALUES
    return (name, value if equals else None) if is_known else None


def _split_short_options(argument: str) -> list[tuple[str, str | None]]:
    options: list[tuple[str, str | None]] = []
    for index, letter in enumerate(argument[1:], 1):
        if letter not in _SHORT_NAMES:
            raise BadRequest(f"unknown argument '{argument}'; --help lists the options")
        name, rest = _SHORT_NAMES[letter], argument[index + 1 :]
        if rest.startswith("=") or name in _REQUIRED_VALUES:
            return [*options, (name, rest.removeprefix("=") or None)]
        options.append((name, None))
    return options


def _list_options(arguments: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """Return the long name and the value of each option in `arguments`, and the other arguments."""
    options: list[tuple[str, str]] = []
    requests: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "--":
            requests += remaining
        elif not argument.startswith("-") or argument == "-":
            requests.append(argument)
        else:
            long_option = _split_long_option(argument)
            for name, value in [long_option] if long_option else _split_short_options(argument):
                if value is None:
                    value = (
                        next(remaining, None)
                        if name in _REQUIRED_VALUES
                        else _OPTIONAL_VALUES.get(name, "true")
                    )
                if value is None:
                    raise BadRequest(f"{argument} needs a value")
                choices = ("true", "false") if name in _SWITCHES else _CHOICES.get(name, (value,))
                if value not in choices:
                    raise BadRequest(f"--{name}: expected one of {', '.join(choices)}, not '{value}'")
                options.append((name, value))
    return options, requests


def _get_integer(values: dict[str, str], name: str) -> int:
    number = parse_integer(values.get(name, "0"))
    if number is None:
        raise BadRequest(f"--{name}: expected a non-negative integer, not '{values[name]}'")
    return number


def parse_arguments(arguments: list[str]) -> Options:
    initial_text = os.environ.get("LLVM_SYMBOLIZER_OPTS")
    initial_arguments = split_words(initial_text, "LLVM_SYMBOLIZER_OPTS") if initial_text else []
    pairs, requests = _list_options(expand_response_files(initial_arguments + arguments))
    values = {"demangle": "true", "inlines": "true"}
    for name, value in pairs:
        if name in ("basenames", "relativenames"):  # the last one applies
            values["basenames"] = values["relativenames"] = "false"
        values[name] = value
    build_id = parse_build_id(values.get("build-id", ""))
    if "build-id" in values and not build_id:
        raise BadRequest(f"--build-id: expected hexadecimal digits, not '{values['build-id']}'")
    if build_id and "obj" in values:
        raise BadRequest("give --build-id or --obj, not both")
    debug_dirs = [value for name, value in pairs if name in _SEARCH_DIRECTORIES]
    debug_dirs += [os.path.dirname(os.path.abspath(value)) for name, value in pairs if name in _DEBUG_FILES]
    return Options(
        requests,
        frozenset(name for name in _SWITCHES if values.get(name) == "true"),
        values.get("obj") or None,
        build_id,
        values.get("output-style", "LLVM"),
        values.get("functions", "linkage"),
        values.get("color", "auto"),
        _get_integer(values, "print-source-context-lines"),
        _get_integer(values, "adjust-vma"),
        values.get("default-arch"),
        debug_dirs,
        values.get("link"),
    )
