"""Parsing LLVM's symbolizer markup: elements such as {{{bt:1:0x7f20c4:ra}}}, and the modules that they describe."""

import re
from bisect import bisect_right
from operator import attrgetter
from typing import NamedTuple

from cidx.core.llvm_syntax import parse_build_id, parse_integer

CONTEXTUAL_TAGS = ("reset", "module", "mmap")
ADDRESS_TAGS = ("bt", "pc", "data")
_START = attrgetter("start")


class MarkupError(Exception):
    """An element is malformed, or contradicts an earlier one."""


class Element(NamedTuple):
    text: str
    tag: str
    fields: list[str]


class MarkupModule(NamedTuple):
    module_id: int
    name: str
    build_id: str


class MarkupMapping(NamedTuple):
    start: int
    size: int
    mode: str
    module: MarkupModule
    module_address: int  # the address in the object that is mapped at `start`

    def translate_address(self, runtime_address: int) -> int:
        return runtime_address - self.start + self.module_address


class AddressElement(NamedTuple):
    address: int
    is_return_address: bool
    frame_number: int | None


def make_element_pattern(tag_pattern: str = "[a-z]+") -> str:
    return r"\{\{\{(?P<tag>" + tag_pattern + r")(?P<fields>:(?:(?!\{\{\{).)*?)?\}\}\}"


def make_element(match: re.Match[str]) -> Element:
    """Convert a `match` of `make_element_pattern`."""
    return Element(match[0], match["tag"], (match["fields"] or "").split(":")[1:])


def split_line(line: str) -> list[str | Element]:
    """Return the elements of `line` and the text between them."""
    nodes: list[str | Element] = []
    offset = 0
    for match in re.finditer(make_element_pattern(), line):
        nodes += [line[offset : match.start()], make_element(match)]
        offset = match.end()
    return [*nodes, line[offset:]]


def get_fields(element: Element, count: int) -> list[str]:
    """Return the first `count` fields of `element`. The format allows more, for later versions."""
    if len(element.fields) < count:
        raise MarkupError(f"the number of fields is {len(element.fields)}, and must be {count}")
    return element.fields[:count]


def _parse_number(text: str) -> int:
    if (number := parse_integer(text)) is None:
        raise MarkupError(f"expected a number, not '{text}'")
    return number


def _parse_address(text: str) -> int:
    if not text.startswith("0x") and text.strip("0"):
        raise MarkupError(f"expected an address that starts with 0x, not '{text}'")
    return _parse_number(text)


def parse_address_element(element: Element) -> AddressElement:
    """Parse an element with one of ADDRESS_TAGS. Only a backtrace's address is a return address by default."""
    if element.tag == "data":
        return AddressElement(_parse_address(get_fields(element, 1)[0]), False, None)
    frame_number = None
    if element.tag == "bt":
        number_text, address_text = get_fields(element, 2)
        if not re.fullmatch("[0-9]{1,19}", number_text):
            raise MarkupError(f"expected a decimal frame number, not '{number_text}'")
        frame_number, kinds = int(number_text), [*element.fields[2:], "ra"]
    else:
        [address_text], kinds = get_fields(element, 1), [*element.fields[1:], "pc"]
    if kinds[0] not in ("ra", "pc"):
        raise MarkupError(f"expected ra or pc, not '{kinds[0]}'")
    return AddressElement(_parse_address(address_text), kinds[0] == "ra", frame_number)


class MarkupContext:
    """The modules and mappings that a log has described since its last reset element."""

    def __init__(self) -> None:
        self._modules: dict[int, MarkupModule] = {}
        self._mappings: list[MarkupMapping] = []  # ascending and disjoint

    def has_modules(self) -> bool:
        return bool(self._modules)

    def add_module(self, element: Element) -> MarkupModule:
        id_text, name, module_type, build_id_text = get_fields(element, 4)
        module_id, build_id = _parse_number(id_text), parse_build_id(build_id_text)
        if module_type != "elf":
            raise MarkupError(f"expected the module type elf, not '{module_type}'")
        if build_id is None:
            raise MarkupError(f"expected a hexadecimal build id, not '{build_id_text}'")
        if module_id in self._modules:
            raise MarkupError(f"module {module_id} is already defined")
        module = self._modules[module_id] = MarkupModule(module_id, name, build_id)
        return module

    def add_mapping(self, element: Element) -> MarkupMapping:
        start_text, size_text, mapping_type, id_text, mode, address_text = get_fields(element, 6)
        start, size = _parse_address(start_text), _parse_number(size_text)
        if mapping_type != "load":
            raise MarkupError(f"expected the mapping type load, not '{mapping_type}'")
        if not mode or not re.fullmatch("r?w?x?", mode.lower()):
            raise MarkupError(f"expected a mode such as rx, not '{mode}'")
        if (module := self._modules.get(_parse_number(id_text))) is None:
            raise MarkupError(f"module {id_text} is not defined")
        mapping = MarkupMapping(start, size, mode.lower(), module, _parse_address(address_text))
        index = bisect_right(self._mappings, start, key=_START)
        if self.find_mapping(start) or any(
            following.start < start + size for following in self._mappings[index : index + 1]
        ):
            raise MarkupError("it overlaps an earlier mapping")
        self._mappings.insert(index, mapping)
        return mapping

    def find_mapping(self, address: int) -> MarkupMapping | None:
        index = bisect_right(self._mappings, address, key=_START)
        mapping = self._mappings[index - 1] if index else None
        return mapping if mapping and address < mapping.start + mapping.size else None
