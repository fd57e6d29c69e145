"""LLVM's symbolizer markup, which its sanitizers and its crash handler write on request, as do Fuchsia's programs."""

import re
from contextlib import suppress

from cidx.queries.logs import markup
from cidx.queries.logs.formats.model import Directive, LogFormat, LogState
from cidx.queries.logs.frames import Pc, StackFrame
from cidx.queries.logs.markup import MarkupContext, MarkupError

_CONTEXT_KEY = "llvm-markup"


def _get_context(state: LogState) -> MarkupContext:
    context: MarkupContext = state.values.setdefault(_CONTEXT_KEY, MarkupContext())
    return context


def _apply_contextual_element(match: re.Match[str], state: LogState) -> None:
    element = markup.make_element(match)
    with suppress(MarkupError):  # the frames that needed the element become misses
        if element.tag == "reset":
            state.values[_CONTEXT_KEY] = MarkupContext()
            state.start_process()
        elif element.tag == "module":
            _get_context(state).add_module(element)
        else:
            _get_context(state).add_mapping(element)


def _refine_frame(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame | None:
    element = markup.make_element(match)
    try:
        address, is_return_address, number = markup.parse_address_element(element)
    except MarkupError:
        return None
    pc: Pc = "return" if is_return_address else "in_instruction"
    if is_return_address and "ra" not in element.fields:
        # That is only the default. Sanitizers step back into each call, and a signal's first frame is exact.
        pc = "unknown" if number == 0 else "caller"
    frame = frame._replace(pc=pc, number=number, runtime_address=address)
    mapping = _get_context(state).find_mapping(address - is_return_address)
    if mapping is None:
        return frame
    return frame._replace(
        base="object",
        module=mapping.module.name,
        build_id=mapping.module.build_id,
        offset=mapping.translate_address(address),
    )


ENTRIES: list[LogFormat | Directive] = [
    Directive(
        "{{{", markup.make_element_pattern("|".join(markup.CONTEXTUAL_TAGS)), _apply_contextual_element
    ),
    LogFormat(
        "llvm-markup", markup.make_element_pattern("bt|pc"), "process", "caller", None, _refine_frame, "{{{"
    ),
]
