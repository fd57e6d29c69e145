"""WebAssembly engines: V8 (Node.js, Chrome), Firefox, and whatever else follows the web API's conventions."""

import re
from urllib.parse import unquote

from cidx.queries.logs.formats.model import HEX, Directive, LogFormat, LogState
from cidx.queries.logs.frames import StackFrame

# V8 names a module that has no URL after its name section, if it has one, and a hash.
_V8_URL = re.compile(r"wasm://wasm/(?:(?P<name>.*)-)?[0-9a-f]{8}")
_MAX_URL_LENGTH = 2048


def _get_module_name(preceding_text: str) -> str:
    """Return the file name in the URL that ends `preceding_text`, or "" if there is none."""
    url = re.split(r"[\s()\"']", preceding_text[-_MAX_URL_LENGTH:])[-1]
    if not url.endswith(":"):
        return ""
    if v8_url := _V8_URL.search(url):
        return v8_url["name"] or ""
    return unquote(re.split("[/@]", re.split("[?#]", url[:-1])[0])[-1])


def _refine_wasm(frame: StackFrame, match: re.Match[str], state: LogState) -> StackFrame:
    return frame._replace(module=_get_module_name(state.preceding_text), function_index=int(match["index"]))


ENTRIES: list[LogFormat | Directive] = [
    # at m.wasm.scale (wasm://wasm/m.wasm-7e3739d6:wasm-function[1]:0x63), scale@URL:wasm-function[1]:0x63
    LogFormat(
        "wasm",
        rf"wasm-function\[(?P<index>\d{{1,9}})\]:0x(?P<offset>{HEX})\b",
        "object",
        "exact",
        refine=_refine_wasm,
        keyword="wasm-function[",
    ),
]
