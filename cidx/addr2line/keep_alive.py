"""Writing output whose start is known in advance slowly, so that the caller waits for the rest.

perf kills an addr2line that has sent nothing for a second, and then has no line for that address. It asks for each
address to be printed before its result, so those bytes can be sent, one at a time, while the result is looked up.
"""

import os
import signal
import sys
from collections.abc import Callable, Iterator

_INTERVAL_SECONDS = 0.5


class KeepAlive:
    def __init__(self) -> None:
        self._prefix, self._sent_count = b"", 0
        self._delay = 0.001  # the caller has already waited for this process to start
        signal.signal(signal.SIGALRM, self._send_byte)

    def _send_byte(self, signal_number: int, frame: object) -> None:
        if byte := self._prefix[self._sent_count : self._sent_count + 1]:
            self._sent_count += 1
            os.write(sys.stdout.fileno(), byte)

    def write_output(self, prefix: bytes, look_up: Callable[[], Iterator[bytes]]) -> None:
        """Write and flush the chunks that `look_up` returns, of which the first starts with `prefix`."""
        self._prefix, self._sent_count = prefix, 0
        if prefix:
            signal.setitimer(signal.ITIMER_REAL, self._delay, _INTERVAL_SECONDS)
            self._delay = _INTERVAL_SECONDS
        try:
            chunks = look_up()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._prefix = b""
        sys.stdout.buffer.write(next(chunks)[self._sent_count :])
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
