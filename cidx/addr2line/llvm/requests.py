"""Parsing llvm-symbolizer's requests: [CODE|DATA|FRAME] [FILE:PATH | BUILDID:HEX | PATH] ADDRESS."""

import os
from typing import NamedTuple

from cidx.addr2line.llvm.arguments import Options
from cidx.core.llvm_syntax import parse_build_id, parse_integer

_COMMANDS = ("CODE ", "DATA ", "FRAME ")
_MODULE_PREFIXES = ("FILE:", "BUILDID:")


class ModuleName(NamedTuple):
    text: str  # a path with an optional :ARCH, or a build id in upper case
    is_build_id: bool = False
    logged_path: str = ""  # where markup says that the build was


class Request(NamedTuple):
    """`address` is an offset from `symbol` if that is not empty. It is None if the request is malformed."""

    command: str
    module: ModuleName
    address: int | None
    symbol: str = ""
    error: str = ""


def get_default_module(options: Options) -> ModuleName | None:
    if options.build_id:
        return ModuleName(options.build_id.upper(), True)
    return ModuleName(options.path) if options.path else None


def _split_module(text: str) -> tuple[str, str]:
    """Return the first word of `text` without its quotes, and the rest. The word is empty if a quote is unpaired."""
    if text.startswith(('"', "'")):
        name, quote, rest = text[1:].partition(text[0])
        return name if quote else "", rest
    name, _, rest = text.partition(" ")
    if " " in rest.strip():  # pprof does not quote a path that has spaces
        path, _, address = text.rstrip().rpartition(" ")
        if not os.path.isfile(name) and os.path.isfile(path):
            return path, address
    return name, rest


def _parse_address(command: str, module: ModuleName, text: str) -> Request:
    word = text.strip().partition(" ")[0]
    if (address := parse_integer(word)) is not None:
        return Request(command, module, address)
    if not word or word[0].isdigit():
        return Request("CODE", module, None, error=f"expected an address or a symbol, not '{word}'")
    symbol, _, offset_text = word.rpartition("+")
    offset = parse_integer(offset_text) if symbol else None
    return Request(command, module, 0, word) if offset is None else Request(command, module, offset, symbol)


def parse_request(line: str, default_module: ModuleName | None) -> Request:
    """Parse `line`, which names its module unless there is a `default_module`."""
    if default_module and (address := parse_integer(line)) is not None:  # the usual line of a batch
        return Request("CODE", default_module, address)
    if not line:
        return Request("CODE", ModuleName(""), None, error="the line is empty")
    command, prefix, text = "CODE", "", line.removeprefix("\ufeff")
    if text.startswith(_COMMANDS):
        command, _, text = text.partition(" ")
    text = text.lstrip()
    if text.startswith(_MODULE_PREFIXES):
        prefix, _, text = text.partition(":")
    if default_module:
        if prefix:
            return Request("CODE", default_module, None, error="the command line already names the object")
        return _parse_address(command, default_module, text)
    name, text = ("", "") if text.startswith(_MODULE_PREFIXES) else _split_module(text.lstrip())
    if prefix == "BUILDID":
        name = (parse_build_id(name) or "").upper()
    if not name:
        return Request(
            "CODE", ModuleName(""), None, error="expected a file, or BUILDID: and hexadecimal digits"
        )
    return _parse_address(command, ModuleName(name, prefix == "BUILDID"), text)
