"""Reading a JSON document of any size, one element at a time.

The caller walks the outer containers, and the standard decoder parses each element. A parser that yields an event
for each token would run Python code a hundred times for each sample.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from cidx.core.errors import BadInput

_CHUNK_LENGTH = 1 << 20
_MAX_ELEMENT_LENGTH = 1 << 26
_LOOKAHEAD_LENGTH = 64  # a number that ends this near the end of the buffer may continue
_TOKEN_START = re.compile(r"\S")


class JsonStream:
    def __init__(self, text: TextIO) -> None:
        self._text, self._decoder = text, json.JSONDecoder()
        self._buffer, self._position, self._discarded_length = "", 0, 0

    def _make_error(self, cause: str, position: int) -> BadInput:
        return BadInput(
            f"invalid or truncated JSON at character {self._discarded_length + position:,}: {cause}"
        )

    def _extend_buffer(self) -> bool:
        """Read more text. Return False at the end of the file, or if one element exceeds the limit."""
        unread_length = len(self._buffer) - self._position
        chunk = self._text.read(max(_CHUNK_LENGTH, unread_length) * (unread_length < _MAX_ELEMENT_LENGTH))
        if chunk:
            self._discarded_length += self._position
            self._buffer, self._position = self._buffer[self._position :] + chunk, 0
        return bool(chunk)

    def peek(self) -> str:
        """Return the next character that is not white space, or an empty string at the end."""
        while (match := _TOKEN_START.search(self._buffer, self._position)) is None:
            self._position = len(self._buffer)
            if not self._extend_buffer():
                return ""
        self._position = match.start()
        return match[0]

    def _consume(self, expected: str) -> str:
        character = self.peek()
        if not character or character not in expected:
            raise self._make_error(f"expected {' or '.join(map(repr, expected))}", self._position)
        self._position += 1
        return character

    def read_value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = self._decoder.raw_decode(self._buffer, self._position)
            except json.JSONDecodeError as error:
                if not self._extend_buffer():
                    raise self._make_error(error.msg, error.pos) from error
            except (RecursionError, ValueError) as error:
                raise self._make_error("a value is too large or too deep", self._position) from error
            else:
                if end + _LOOKAHEAD_LENGTH < len(self._buffer) or not self._extend_buffer():
                    self._position = end
                    return value

    def iter_elements(self, brackets: str = "[]") -> Iterator[None]:
        """Yield before each element of the array that starts here. The caller must consume the element."""
        self._consume(brackets[0])
        if self.peek() == brackets[1]:
            self._position += 1
            return
        yield
        while self._consume(f",{brackets[1]}") == ",":
            yield

    def iter_values(self) -> Iterator[Any]:
        return (self.read_value() for _ in self.iter_elements())

    def iter_keys(self) -> Iterator[str]:
        """Yield the keys of the object that starts here. The caller must consume each value."""
        for _ in self.iter_elements("{}"):
            key = str(self.read_value())
            self._consume(":")
            yield key

    def skip_value(self, depth: int = 2) -> None:
        """Skip a value. Only what is nested more than `depth` deep, or in an array, is held in memory whole."""
        if self.peek() == "[":
            for _ in self.iter_values():
                pass
        elif self.peek() == "{" and depth:
            for _ in self.iter_keys():
                self.skip_value(depth - 1)
        else:
            self.read_value()
