"""GNU addr2line's command line."""

import getopt
from typing import NamedTuple

from cidx.core.errors import BadRequest

USAGE = """\
Usage: cidx-addr2line [OPTION]... [ADDRESS]...

Show the source line of each address, as GNU addr2line does. With no address, read them from standard input.
An address is hexadecimal, SYMBOL or SYMBOL+OFFSET.

Options:
  -e, --exe=FILE          The object. [default: a.out]
  -a, --addresses         Show each address before its result.
  -f, --functions         Show function names.
  -i, --inlines           Also show the calls that the code is inlined into.
  -C, --demangle[=STYLE]  Demangle names: auto, gnu-v3, rust or none.
  -p, --pretty-print      Put each frame on one line.
  -s, --basenames         Omit directories from file names.
  -j, --section=NAME      The addresses are offsets in this section.
  -b, --target=NAME       Accepted and ignored, as are -r, -R and their long forms.
  @FILE                   Read more arguments from FILE.
  --link=DIR              Make DIR/addr2line a link to this command, for programs that call it by that name.
  -h, --help              Show this message.
  -v, --version           Show the version.

FILE is looked up in $CIDX_DB, else ./cidx.db. If it is not there, what is read of it is kept in
$XDG_CACHE_HOME/cidx/addr2line, which is kept under $CIDX_CACHE_MB megabytes (2048).
"""

_LONG_NAMES = {
    "-a": "addresses",
    "-b": "target=",
    "-C": "demangle",
    "-e": "exe=",
    "-f": "functions",
    "-h": "help",
    "-H": "help",
    "-i": "inlines",
    "-j": "section=",
    "-p": "pretty-print",
    "-r": "no-recurse-limit",
    "-R": "recurse-limit",
    "-s": "basenames",
    "-v": "version",
    "-V": "version",
}
_LONG_ONLY_NAMES = ["link=", "no-recursion-limit", "recursion-limit"]
_STYLES = ("auto", "gnu-v3", "rust", "none", "java", "gnat", "dlang")


class Arguments(NamedTuple):
    options: dict[str, str]  # by long name; a flag's value is empty
    addresses: list[str]


def split_words(text: str, origin: str) -> list[str]:
    """Split `text` as a shell would. `origin` names it in an error."""
    import shlex

    try:
        return shlex.split(text)
    except ValueError as error:
        raise BadRequest(f"{origin}: {error}") from None


def expand_response_files(arguments: list[str]) -> list[str]:
    expanded = []
    for argument in arguments:
        if argument.startswith("@"):
            with open(argument[1:], encoding="utf-8-sig", errors="surrogateescape") as file:
                expanded += split_words(file.read(), argument[1:])
        else:
            expanded.append(argument)
    return expanded


def parse_arguments(arguments: list[str]) -> Arguments:
    arguments, style = expand_response_files(arguments), "auto"
    for index, argument in enumerate(arguments):  # getopt has no optional values
        name, equals, value = argument.partition("=")
        if equals and len(name) > len("--") and "--demangle".startswith(name):
            arguments[index], style = name, value
    if style not in _STYLES:
        raise BadRequest(f"unknown demangling style `{style}'")
    short_options = "".join(short[1] + ":" * long.endswith("=") for short, long in _LONG_NAMES.items())
    try:
        pairs, addresses = getopt.gnu_getopt(
            arguments, short_options, [*set(_LONG_NAMES.values()), *_LONG_ONLY_NAMES]
        )
    except getopt.GetoptError as error:
        raise BadRequest(f"{error}; --help lists the options") from None
    options = {_LONG_NAMES.get(name, name).strip("-="): value for name, value in pairs}
    if "demangle" in options:
        options["demangle"] = style
    return Arguments(options, addresses)
