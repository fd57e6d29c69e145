"""Finding where a path starts, in formats that do not delimit it."""

import re

from cidx.queries.logs.frames import StackFrame

_MAX_PATH_LENGTH = 4096
# The text after the last separator that is unlikely in a path, and then from the last word that starts a path.
_LAST_FIELD = re.compile(r"(?:.*(?:[:,;] |[\t\"]))?", re.DOTALL)
_PATH_START = re.compile(r".*(?<![^\s:'=>(\[])(?=\.{0,2}/)")


def extend_module_path(frame: StackFrame, preceding_text: str) -> StackFrame:
    """Return `frame`, whose `module` has no spaces or brackets, with the part of its path in `preceding_text`."""
    text = preceding_text[-_MAX_PATH_LENGTH:]
    field = _LAST_FIELD.match(text)
    text = text[field.end() if field else 0 :].lstrip()
    if not text:
        return frame
    if path_start := _PATH_START.match(text + frame.module):
        start = text[path_start.end() :]
        return frame._replace(text=start + frame.text, module=start + frame.module)
    if not frame.module:  # the file name ends in a bracket
        text, separator, name = text.rpartition(" ")
        return frame._replace(text=name + frame.text, module=name, preceding_words=text + separator)
    return frame._replace(preceding_words=text)
