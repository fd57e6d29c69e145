"""--filter-markup: copying a log, with its symbolizer markup replaced by text for people."""

import re

from cidx.addr2line.engine import Notifier
from cidx.addr2line.formatter import encode_line
from cidx.addr2line.llvm.arguments import Options
from cidx.addr2line.llvm.modules import UNKNOWN_CHAIN, Module, open_module
from cidx.addr2line.llvm.names import demangle_like_llvm
from cidx.addr2line.llvm.requests import ModuleName
from cidx.queries.logs import markup
from cidx.queries.logs.markup import Element, MarkupContext, MarkupError, MarkupMapping, MarkupModule

_SGR = re.compile(r"\x1b\[([01]|3[0-7])m")  # the escape sequences that markup allows
_GREEN, _BLUE, _CYAN = 32, 34, 36


def _escape(text: str) -> str:
    return encode_line(text).decode("utf-8", "surrogateescape")


class _ColoredOutput:
    """Collects output. It tracks the log's own color, in order to restore that after each element."""

    def __init__(self, is_enabled: bool) -> None:
        self.parts: list[str] = []
        self._is_enabled = is_enabled
        self._color: int | None = None
        self._is_bold = False

    def _write_sgr(self, parameters: str) -> None:
        if self._is_enabled:
            self.parts.append(f"\x1b[{parameters}m")

    def _set_color(self, color: int) -> None:
        self._write_sgr(f"0;{'1;' * self._is_bold}{color}")

    def reset_color(self) -> None:
        if self._color or self._is_bold:
            self._color, self._is_bold = None, False
            self._write_sgr("0")

    def write_text(self, text: str) -> None:
        for index, part in enumerate(_SGR.split(text)):
            if index % 2 == 0:
                self.parts.append(part)
            elif part == "0":
                self.reset_color()
            elif part == "1":
                self._is_bold = True
                self._write_sgr(part)
            else:
                self._color = int(part)
                self._write_sgr(f"0;{part}")

    def begin_element(self) -> None:
        self._set_color(_CYAN if self._color == _BLUE else _BLUE)

    def write_fields(self, template: str, *values: object) -> None:
        """Write `template`, with each `{}` replaced by the next of `values` in a color of its own."""
        first_text, *texts = template.split("{}")
        self.parts.append(first_text)
        for value, text in zip(values, texts, strict=True):
            self._set_color(_GREEN)
            self.parts.append(_escape(str(value)))
            self.begin_element()
            self.parts.append(text)

    def end_element(self) -> None:
        if self._color:
            self._set_color(self._color)
        else:
            self._write_sgr("0")
            if self._is_bold:
                self._write_sgr("1")


class MarkupFilter:
    def __init__(self, options: Options, has_color: bool, notify: Notifier) -> None:
        self._options, self._notify = options._replace(style="LLVM", vma_adjustment=0), notify
        self._output, self._context = _ColoredOutput(has_color), MarkupContext()
        self._modules: dict[str, Module | None] = {}  # by build id
        self._line_ending = "\n"
        # The module whose summary line is open, and its mappings, which are written when that line ends.
        self._summary: tuple[MarkupModule, list[MarkupMapping]] | None = None

    def _end_summary(self) -> None:
        if self._summary:
            for index, mapping in enumerate(sorted(self._summary[1])):
                last_address = mapping.start + mapping.size - 1
                template = ("," if index else " ") + "[{}-{}]({})"
                self._output.write_fields(template, hex(mapping.start), hex(last_address), mapping.mode)
            self._output.parts.append(f"]]]{self._line_ending}")
            self._output.end_element()
            self._summary = None

    def _write_nodes(self, nodes: list[str | Element]) -> None:
        self._end_summary()
        for node in nodes:
            if isinstance(node, str):
                self._output.write_text(node)
            else:
                try:
                    self._write_element(node)
                except MarkupError as error:
                    self._notify(f"{node.text}: {error}")
                    self._output.write_text(node.text)

    def _begin_summary(self, module: MarkupModule, preceding_nodes: list[str | Element]) -> None:
        self._write_nodes(preceding_nodes)
        self._output.begin_element()
        self._output.write_fields('[[[ELF module{}"{}"', f" #{module.module_id:#x} ", module.name)
        self._summary = module, []

    def _apply_contextual_element(self, element: Element, preceding_nodes: list[str | Element]) -> None:
        if element.tag == "module":
            module = self._context.add_module(element)
            self._begin_summary(module, preceding_nodes)
            self._output.write_fields("; BuildID={}", module.build_id)
        elif element.tag == "mmap":
            mapping = self._context.add_mapping(element)
            if not self._summary or self._summary[0] != mapping.module:
                self._begin_summary(mapping.module, preceding_nodes)
                self._output.parts.append("; adds")
            assert self._summary
            self._summary[1].append(mapping)
        elif self._context.has_modules():
            self._write_nodes(preceding_nodes)
            self._write_unresolved(element, self._line_ending)
            self._context = MarkupContext()

    def _write_unresolved(self, element: Element, suffix: str = "") -> None:
        self._output.begin_element()
        template = "[[[{}" + ":{}" * len(element.fields) + "]]]"
        self._output.write_fields(template, element.tag, *element.fields)
        self._output.end_element()
        self._output.parts.append(suffix)

    def _write_name(self, name: str) -> None:
        self._output.begin_element()
        self._output.parts.append(_escape(name))
        self._output.end_element()

    def _get_module(self, description: MarkupModule) -> Module | None:
        build_id = description.build_id
        if build_id not in self._modules:
            module = open_module(ModuleName(build_id, True, description.name), self._options, self._notify)
            if isinstance(module, str):
                self._notify(f"{description.name} (build id {build_id}): {module}")
            self._modules[build_id] = None if isinstance(module, str) else module
        return self._modules[build_id]

    def _write_element(self, element: Element) -> None:
        if element.tag == "symbol":
            self._write_name(demangle_like_llvm(markup.get_fields(element, 1)[0]))
        elif element.tag not in markup.ADDRESS_TAGS:
            self._output.parts.append(element.text)
        elif not self._write_address(element):
            self._write_unresolved(element)

    def _write_address(self, element: Element) -> bool:
        """Write what is at the address of `element`. Return False if that is unknown."""
        address, is_return_address, frame_number = markup.parse_address_element(element)
        address -= is_return_address
        mapping = self._context.find_mapping(address)
        if mapping is None:
            self._notify(f"{element.text}: no mmap element covers the address")
            return False
        module, offset = self._get_module(mapping.module), mapping.translate_address(address)
        if module is None:
            return False
        if element.tag == "data":
            if name := module.symbolize_data(offset).name:
                self._write_name(name)
            return bool(name)
        [(_, (chain, _, _))] = module.iter_code_results([offset], has_inlines=element.tag == "bt")
        positions = [
            (module.format_function(name) or "??", module.format_file(file) or "??", line or 0, column or 0)
            for name, file, line, column in chain
        ]
        if element.tag == "pc" and chain == UNKNOWN_CHAIN:
            return False
        self._output.begin_element()
        if element.tag == "pc":
            self._output.write_fields("{}[{}:{}]", *positions[0][:3])
        for depth, position in enumerate(positions if element.tag == "bt" else (), 1):
            self._output.write_fields("#".rjust(6 - len(str(frame_number))) + "{}", frame_number)
            if depth < len(positions):
                self._output.write_fields(".{}", f"{depth:<2}")
            self._output.write_fields("{}" if depth < len(positions) else "   {}", f" {address:#018x} ")
            if chain != UNKNOWN_CHAIN:
                self._output.write_fields("{} {}:{}:{} ", *position)
            self._output.write_fields("({}+{})", mapping.module.name, hex(offset))
            self._output.parts.append(self._line_ending if depth < len(positions) else "")
        self._output.end_element()
        return True

    def _filter_line(self, line: str) -> None:
        self._line_ending = "\r\n" if line.endswith("\r\n") else "\n"
        self._output.reset_color()
        nodes = markup.split_line(line)
        for index, node in enumerate(nodes):
            if isinstance(node, Element) and node.tag in markup.CONTEXTUAL_TAGS:
                try:  # the rest of a line with a contextual element is omitted
                    return self._apply_contextual_element(node, nodes[:index])
                except MarkupError as error:
                    self._notify(f"{node.text}: {error}")
        self._write_nodes(nodes)

    def _take_output(self) -> bytes:
        text, self._output.parts = "".join(self._output.parts), []
        return text.encode("utf-8", "surrogateescape")

    def filter_text(self, data: bytes) -> bytes:
        """Return the output for the next lines of the log, `data`."""
        for line in data.splitlines(keepends=True):
            text = line.decode("utf-8", "surrogateescape")
            self._filter_line(text if text.endswith(("\r", "\n")) else f"{text}\n")
        return self._take_output()

    def finish(self) -> bytes:
        self._end_summary()
        self._output.reset_color()
        return self._take_output()
