"""Answering llvm-symbolizer's requests. Each gets exactly one reply, since its caller waits for that."""

from collections import defaultdict
from collections.abc import Iterator

from cidx.addr2line.engine import Notifier
from cidx.addr2line.llvm.arguments import Options
from cidx.addr2line.llvm.modules import CodeResult, DataResult, Module, open_module
from cidx.addr2line.llvm.printer import PlainPrinter, Printer
from cidx.addr2line.llvm.requests import ModuleName, Request, get_default_module, parse_request


def _create_printer(options: Options) -> Printer:
    if options.style != "JSON":
        return PlainPrinter(options)
    from cidx.addr2line.llvm.json_printer import JsonPrinter

    return JsonPrinter(options)


class Responder:
    def __init__(self, options: Options, notify: Notifier) -> None:
        self._options, self._notify = options, notify
        self.printer = _create_printer(options)
        self._default_module = get_default_module(options)
        self._modules: dict[ModuleName, Module | None] = {}
        self._unreported_errors: dict[ModuleName, str] = {}

    def _get_module(self, name: ModuleName) -> Module | None:
        if name not in self._modules:
            module = open_module(name, self._options, self._notify)
            if isinstance(module, str):
                self._unreported_errors[name] = module
            self._modules[name] = None if isinstance(module, str) else module
        return self._modules[name]

    def _report_error(self, request: Request) -> bytes | None:
        """Report why the module of `request` cannot be read. Return the reply, if the style has one for errors."""
        # As in LLVM, a file's error is reported once, and an unknown build id each time.
        errors = self._unreported_errors
        message = errors[request.module] if request.module.is_build_id else errors.pop(request.module)
        reply = self.printer.format_error(request, message)
        if reply is None:
            self._notify(f"'{request.module.text}': {message}")
        return reply

    def check_object(self) -> bytes | None:
        """Return None unless --obj names a file that cannot be read. Then report that, and return the output."""
        if self._options.path is None or self._get_module(name := ModuleName(self._options.path)):
            return None
        return self._report_error(Request("CODE", name, 0)) or b""

    def _answer_request(self, request: Request, line: str) -> bytes:
        """Answer any request but one for a code address in a readable module."""
        if request.address is None:
            if line.strip():
                self._notify(f"'{line}': {request.error}")
            return self.printer.format_code(request, self.printer.format_frames(None, CodeResult()))
        module = self._get_module(request.module)
        if request.module in self._unreported_errors and (reply := self._report_error(request)):
            return reply
        if request.command == "FRAME":
            return self.printer.format_locals(request)
        if request.command == "CODE":
            result = module.locate_code_symbol(request.symbol, request.address) if module else None
            return self.printer.format_code(
                request, self.printer.format_frames(module, result) if result else []
            )
        if module and request.symbol:
            return self.printer.format_data(
                request, module.locate_data_symbol(request.symbol, request.address)
            )
        return self.printer.format_data(
            request, module.symbolize_data(request.address) if module else DataResult()
        )

    def answer_lines(self, lines: list[str]) -> Iterator[bytes]:
        """Yield the reply to each of `lines`. The code addresses of each module are looked up together."""
        requests = [parse_request(line, self._default_module) for line in lines]
        addresses = defaultdict[ModuleName, list[int]](list)
        for command, name, address, symbol, _ in requests:
            if command == "CODE" and address is not None and not symbol:
                addresses[name].append(address)
        has_inlines = "inlines" in self._options.switches
        frame_texts = {
            name: {
                address: self.printer.format_frames(module, result)
                for address, result in module.iter_code_results(module_addresses, has_inlines)
            }
            for name, module_addresses in addresses.items()
            if (module := self._get_module(name))
        }
        for line, request in zip(lines, requests, strict=True):
            command, name, address, symbol, _ = request
            if command == "CODE" and address is not None and not symbol and name in frame_texts:
                yield self.printer.format_code(request, frame_texts[name][address])
            else:
                yield self._answer_request(request, line)
