"""Typed results of lookups that have no answer."""

from enum import StrEnum
from typing import NamedTuple


class Reason(StrEnum):
    """The category of a failed lookup. The values are stable, unlike the wording of messages."""

    INVALID_OPERAND = "invalid_operand"
    UNKNOWN_NAME = "unknown_name"
    AMBIGUOUS = "ambiguous"
    OUT_OF_RANGE = "out_of_range"
    NO_CODE = "no_code"
    NO_INSTRUCTIONS = "no_instructions"
    NOT_INDEXED = "not_indexed"
    BUILD_MISMATCH = "build_mismatch"
    NO_MEMORY_MAP = "no_memory_map"
    UNMAPPED = "unmapped"
    ANONYMOUS_MEMORY = "anonymous_memory"
    INSUFFICIENT_DATA = "insufficient_data"


class Failure(NamedTuple):
    """Why a lookup has no result. Code branches on `reason`; `message` is only for display."""

    reason: Reason
    message: str
