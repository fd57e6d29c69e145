"""Arm's memory spaces, as the bit masks that trace decoders use. Two masks match where they intersect."""

import re

from cidx.core.errors import BadRequest

# A mask, or names and masks joined by commas.
MemorySpace = int | str | None

SPACES = {
    "el1s": 0x01,
    "el1n": 0x02,
    "el2": 0x04,
    "el3": 0x08,
    "el2s": 0x10,
    "el1r": 0x20,
    "el2r": 0x40,
    "root": 0x80,
    "secure": 0x19,
    "nonsecure": 0x06,
    "realm": 0x60,
    "any": 0xFF,
}
_SHORT_NAMES = {"s": "secure", "n": "nonsecure", "ns": "nonsecure", "r": "realm", "el2n": "el2"}
_MAX_TRACE_ID = 0xFFFF_FFFF


def parse_memory_space(space: MemorySpace) -> int | None:
    if space is None:
        return None
    mask = 0
    for word in re.split("[,|+]", space.lower()) if isinstance(space, str) else [hex(space)]:
        name = re.sub(r"(?<=[a-z])[-_]", "", word.strip())
        is_number = re.fullmatch("0x[0-9a-f]{1,8}|0b[01]{1,32}|[1-9][0-9]{0,8}", name)
        bits = int(name, 0) if is_number else SPACES.get(_SHORT_NAMES.get(name, name))
        if not bits:
            raise BadRequest(f"{space}: a memory space is a bit mask other than 0, or {', '.join(SPACES)}")
        mask |= bits
    return mask


def validate_trace_id(trace_id: int | None) -> int | None:
    if trace_id is not None and not 0 <= trace_id <= _MAX_TRACE_ID:
        raise BadRequest(f"{trace_id}: a trace source id is from 0 to {_MAX_TRACE_ID:#x}")
    return trace_id
