"""Reading a log in batches that keep a stack trace together, even while a program is still writing it."""

import codecs
import io
import select
import time
from collections.abc import Iterator

_BATCH_SIZE = 4 << 20
_IDLE_TIMEOUT = 0.05  # seconds without input that end a batch
_BATCH_TIMEOUT = 0.5


def _read_burst(stream: io.BufferedReader) -> tuple[bytes, bool]:
    """Wait for input, and read until it pauses. Return the bytes, and whether they end `stream`."""
    data = bytearray(stream.read1(_BATCH_SIZE))
    is_last, deadline = not data, time.monotonic() + _BATCH_TIMEOUT
    while not is_last and len(data) < _BATCH_SIZE and time.monotonic() < deadline:
        if not select.select([stream], [], [], _IDLE_TIMEOUT)[0]:
            break
        chunk = stream.read1(_BATCH_SIZE)
        data += chunk
        is_last = not chunk
    return bytes(data), is_last


def iter_log_batches(stream: io.BufferedReader) -> Iterator[tuple[bytes, bool]]:
    """Yield the complete lines read so far, and whether they are the last. UTF-16 is converted to UTF-8."""
    data, is_last = _read_burst(stream)
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and b"\0" in data[2:4]
    decoder = codecs.getincrementaldecoder("utf-16")(errors="replace") if is_utf16 else None
    buffer = bytearray()
    while True:
        data = decoder.decode(data, is_last).encode() if decoder else data
        buffer += data
        if is_last:
            yield bytes(buffer), True
            return
        if b"\n" in data:
            end = buffer.rindex(b"\n") + 1
            yield bytes(buffer[:end]), False
            del buffer[:end]
        data, is_last = _read_burst(stream)
