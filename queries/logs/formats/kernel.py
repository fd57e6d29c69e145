"""The Linux kernel: its own call traces, and its reports of faults in user space."""

import re
from bisect import bisect_left
from operator import itemgetter

from cidx.queries.logs.formats.model import HEX, Directive, LogFormat, LogState
from cidx.queries.logs.frames import Extent, Pc, StackFrame

# What precedes the program counter, in the register dumps of each architecture and in warnings.
_KERNEL_PC = re.compile(
    r"(?:\b(?:[RE]?IP|pc|epc|ERA|TPC|IAOQ\[0\]) *:(?: [0-9a-f]{4}:)?|\b(?:PC|EIP) is at|\bNIP:?"
    r"|--- interrupt: [0-9a-f]+ at|WARNING:.* at(?: \S+)?)[ \[<>\]0-9a-f]*$"
)
_USER_PC = re.compile(rf"\b[nr]?ip[ :](?P<address>{HEX})\b")


def _start_report(match: re.Match[str], state: LogState) -> None:
    state.start_trace()
    state.values["kernel.pc"] = None


def _start_call_trace(match: re.Match[str], state: LogState) -> None:
    """The first call trace of a report continues the trace of its register dump."""
    if state.values.get("kernel.call_trace_id") == state.trace_id:
        state.start_trace()
    state.values["kernel.call_trace_id"] = state.trace_id


def _refine_call_trace(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame:
    if _KERNEL_PC.search(state.preceding_text):
        state.values["kernel.pc"] = frame.symbol
    # On arm64, (P) is the pc that an exception saved, and (L) its link register.
    pc: Pc = "stale" if state.preceding_text.endswith("? ") or match["source"] == "L" else "return"
    # A trace repeats the faulting address among its return addresses.
    if frame.symbol == state.values.get("kernel.pc") or match["source"] == "P":
        pc = "exact"
    return frame._replace(pc=pc)


def _refine_address(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame:
    prefix = state.preceding_text + match.string[match.start() : match.start("text")]
    pc: Pc = "exact" if _KERNEL_PC.search(prefix) else "stale" if prefix.endswith("? ") else "return"
    return frame._replace(pc=pc, is_tentative=True)


def _end_boot(match: re.Match[str], state: LogState) -> None:
    """Record the last trace of a boot, and the kernel's address if a panic has printed it."""
    start = int(match["base"], 16) + int(match["offset"], 16) if match["base"] else 0
    state.values.setdefault("kernel.boots", []).append((state.trace_id, None if match["banner"] else start))
    state.start_trace()


def find_kernel_start(state: LogState, trace_id: int) -> int | None:
    """Return the address of _text in the boot of a trace: 0 if it was not randomized, and None if unknown."""
    boots = state.values.get("kernel.boots", [])
    row = bisect_left(boots, trace_id, key=itemgetter(0))
    start: int | None = boots[row][1] if row < len(boots) else None
    return start


def _refine_user_fault(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame | None:
    """The brackets hold the file offset of the pc, which older kernels omit, and the mapping that contains it."""
    pc_match = _USER_PC.search(state.preceding_text)
    frame = frame._replace(number=0)
    if pc_match is None:  # arm64 and RISC-V print the pc on another line
        return frame._replace(base="file") if match["offset"] else None
    address, start = int(pc_match["address"], 16), int(match["start"], 16)
    file_offset = frame.offset - (address - start) if match["offset"] else None
    if " trap int3 " in state.preceding_text:  # the pc is past the breakpoint
        address, frame = address - 1, frame._replace(pc="in_instruction")
    extent = Extent(start, start + int(match["size"], 16), file_offset)
    return frame._replace(offset=address - start, runtime_address=address, extent=extent)


_BOOT_END = (
    rf"(?P<banner>Linux version)|Kernel Offset: (?:0x(?P<offset>{HEX}) from 0x(?P<base>{HEX})|disabled)"
)

ENTRIES: list[LogFormat | Directive] = [
    *(Directive(keyword, _BOOT_END, _end_boot) for keyword in ("Linux version", "Kernel Offset: ")),
    Directive("[ ", r"\[ (?:cut here|end trace)\b", _start_report),
    *(
        Directive(keyword, rf"\b{keyword}", _start_report)
        for keyword in ("Linux version", "WARNING:", "BUG:", "Oops")
    ),
    Directive("Call ", "Call [Tt]race:", _start_call_trace),
    # do_thing+0x1a/0x40 [module 0f3c] (P)
    LogFormat(
        "kernel",
        rf"(?<![\w.$])(?P<symbol>[\w.$]++\+0x{HEX}/0x{HEX})(?: \[(?P<module>[\w-]+)(?: (?P<build_id>[0-9a-f]+))?\])?"
        r"(?: \((?P<source>[PL])F?K?\))?",
        "kernel",
        "return",
        refine=_refine_call_trace,
        keyword="/0x",
    ),
    # Without kallsyms a kernel prints only addresses: [<ffffffff81234567>], or ? 0xffffffff81234567
    LogFormat(
        "kernel",
        r"(?P<text>\[<(?P<address>(?:[0-9a-f]{8}){1,2})>\])(?!.{0,300}?(?:\+0x|\(\w))",
        "kernel",
        "return",
        refine=_refine_address,
        keyword=">]",
    ),
    LogFormat(
        "kernel",
        r"(?:^ *(?:\? |\[<0>\] )?|\bRIP: 0010:|\b(?:pc|lr) : )(?P<text>0x(?P<address>ffff[0-9a-f]{12}))\s*$",
        "kernel",
        "return",
        refine=_refine_address,
        keyword="0xffff",
    ),
    # app[204]: segfault at 8 ip 00007f075d3e3109 sp 00007ffc10002000 error 4 in lib.so[1109,7f075d3e3000+1000]
    # traps: app[204] trap invalid opcode ip:401026 sp:7ffcaea62b58 error:0 in app[401000+1000]
    LogFormat(
        "user fault",
        rf" in (?P<text>(?P<module>[^/]{{1,255}}?)\[(?:(?P<offset>{HEX}),)?(?P<start>[0-9a-f]{{1,13}}000)"
        r"\+(?P<size>[0-9a-f]{1,13}000)\])",
        "code_mapping",
        "exact",
        refine=_refine_user_fault,
        keyword="000]",
    ),
]
