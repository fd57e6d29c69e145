"""Requests to a follower as JSON Lines."""

import json
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from cidx.core.errors import BadRequest
from cidx.core.failures import Reason
from cidx.queries.base.records import Miss
from cidx.queries.trace.follower import Follower
from cidx.queries.trace.records import TraceRange

# Each key's accepted types, and their description in error messages.
_KEYS: dict[str, tuple[tuple[type, ...], str]] = {
    "start": ((str, int), "an address"),
    "isa": ((str,), "the name of an instruction set"),
    "atom": ((str,), '"E" or "N"'),
    "single": ((bool,), "true or false"),
    "end": ((str, int), "an address"),
    "count": ((int,), "an integer"),
    "memory_space": ((str, int), "a mask or a name"),
    "trace_id": ((int,), "an integer"),
}
_MAX_REPORTED_KEYS = 20
# A trace executes the same code repeatedly, so results are cached by request line.
REQUEST_CACHE_SIZE = 1 << 16
_MAX_CACHED_LINE_LENGTH = 256


class RequestHandler:
    """Handles the request lines of one stream. `defaults` supplies the keys that a request omits."""

    def __init__(self, follower: Follower, defaults: dict[str, Any], notify: Callable[[str], None]) -> None:
        self._follower, self._defaults, self._notify = follower, defaults, notify
        self._line_number = 0
        self._reported_keys: set[str] = set()
        self._follow_cached = lru_cache(REQUEST_CACHE_SIZE)(self._follow)

    def handle_lines(self, lines: Iterable[str]) -> list[TraceRange | Miss]:
        """Return one record for each of `lines` that is not blank."""
        records: list[TraceRange | Miss] = []
        for line in lines:
            self._line_number += 1
            if line.strip():
                try:
                    records.append(
                        self._follow_cached(line)
                        if len(line) < _MAX_CACHED_LINE_LENGTH
                        else self._follow(line)
                    )
                except BadRequest as error:
                    records.append(Miss(f"line {self._line_number}", str(error), Reason.INVALID_OPERAND))
        return records

    def _follow(self, line: str) -> TraceRange:
        return self._follower.follow(**self._parse_arguments(line))

    def _parse_arguments(self, line: str) -> dict[str, Any]:
        try:
            request = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise BadRequest(f"not JSON: {getattr(error, 'msg', 'too long or too deep')}") from None
        if not isinstance(request, dict):
            raise BadRequest('a request is a JSON object, such as {"start": "0x8000", "atom": "E"}')
        arguments = dict(self._defaults)
        for key, value in request.items():
            if key not in _KEYS:
                self._report_ignored_key(key)
            elif type(value) in _KEYS[key][0] and str(value).strip().isprintable():
                arguments[key] = value
            elif key in ("count", "trace_id") and isinstance(value, float) and value.is_integer():
                arguments[key] = int(value)  # data frames write an integer column with nulls as floats
            elif value is not None:
                raise BadRequest(f'"{key}" must be {_KEYS[key][1]}')
        if "start" not in arguments:
            raise BadRequest('the request has no "start"')
        if not {"atom", "end", "count"} & arguments.keys():
            raise BadRequest('the request has no "atom"')
        if {"end", "count"} & arguments.keys():
            arguments["single"] = bool(request.get("single"))
        return arguments

    def _report_ignored_key(self, key: str) -> None:
        if key not in self._reported_keys and len(self._reported_keys) < _MAX_REPORTED_KEYS:
            self._reported_keys.add(key)
            self._notify(f'line {self._line_number}: "{key}" is not a request key, and is ignored')
