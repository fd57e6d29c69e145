"""Extracting what a program wrote from a line of a log: without logger prefixes, quoting or escaped newlines."""

import json
import re
from collections.abc import Iterator

_MAX_QUOTING_DEPTH = 3
_ANSI_COLOR = re.compile(r"\x1b\[[0-9;]*m")
_TIME = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_DATE_AND_TIME = rf"(?:\d{{4}}-\d\d-\d\d[T ]{_TIME}(?:Z|[-+]\d\d:?\d\d)?|[A-Z][a-z]{{2}} +\d\d? {_TIME})"
_PREFIXES = re.compile(
    "(?:{}){{0,4}}".format(
        "|".join(
            [
                rf"{_DATE_AND_TIME} std(?:out|err) [FP] ",  # the container runtime interface
                rf"(?:<\d+>)?{_DATE_AND_TIME} [\w.-]+ [^\s:]+: ",  # syslog and the journal
                r"\[ *\d+\.\d+\] [\w.-]+ [\w.-]+\[\d+\]: ",  # journalctl -o short-monotonic
                rf"{_DATE_AND_TIME} ",
                rf"\d\d-\d\d {_TIME} +\d+ +\d+ [A-Z] [^:]{{1,40}}: ",  # logcat
                r"\[ *\d+\.\d+\](?:\[ *[TC]\d+\])? ",  # dmesg
                r"[\w.-]+\[\d+\]: ",
                r"[A-Za-z][\w.-]* +\| ",  # docker compose
                r"\[pod/[^\]\s]+\] ",  # kubectl logs --prefix
            ]
        )
    )
)
# JSON or logfmt. gdb quotes arguments in the same way, but they are part of its frame.
_HAS_STRINGS = re.compile(r'(?!\s*#\d)(?:\s*(?:[{\[]\s*)*"|.*?(?:"\s?:\s?\[?|=)")')
_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)("|\\?$)')
_MESSAGE_KEY = re.compile(r'(?:log|msg|message|textPayload)"?\s?[:=]\s?$', re.IGNORECASE)
# rsyslog writes control characters in octal, and repr() writes a newline as \n.
_NEWLINE = re.compile(r"(?:#015)?#012|(?<=[\])])\\n")


def _decode_string(text: str) -> str:
    try:
        decoded: str = json.loads(f'"{text}"', strict=False)
    except ValueError:  # truncated, or with the escapes of another language
        return text.replace("\\n", "\n")
    return decoded.encode(errors="backslashreplace").decode()


def _find_quoted_texts(line: str) -> list[str]:
    """Return the strings of `line` that may hold a log, and any unquoted text that may hold a frame."""
    texts, position, has_strings = [], 0, False
    for match in _STRING.finditer(line):
        is_message = _MESSAGE_KEY.search(line, max(match.start() - 20, 0), match.start())
        if is_message or "0x" in match[1] or "\\n" in match[1]:
            if "0x" in line[position : match.start()]:
                texts.append(line[position : match.start()])
            text = _decode_string(match[1])
            # The last line of a truncated string may be part of a frame, which reads as another frame.
            texts.append(text if match[2] == '"' else text.rpartition("\n")[0] or text)
            position, has_strings = match.end(), True
    return texts + [line[position:]] * ("0x" in line[position:]) if has_strings else []


def iter_messages(line: str, depth: int = 0) -> Iterator[str]:
    """Yield the lines that a program wrote, given one `line` of a log. Blank ones are omitted."""
    # A log that is copied from a web page may have no-break spaces.
    line = _ANSI_COLOR.sub("", line).lstrip("\ufeff").replace("\xa0", " ").rstrip()
    if prefix := _PREFIXES.match(line):
        line = line[prefix.end() :]
    is_quoted = '"' in line and depth < _MAX_QUOTING_DEPTH and _HAS_STRINGS.match(line)
    if is_quoted and (texts := _find_quoted_texts(line)):
        for text in texts:
            for part in text.split("\n"):
                yield from iter_messages(part, depth + 1)
    elif "#01" in line or "\\n" in line:
        yield from filter(None, (part.replace("#011", "\t").rstrip() for part in _NEWLINE.split(line)))
    elif line:
        yield line
