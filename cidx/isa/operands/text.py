"""What the text of an instruction says about its reference to data."""

import re
from typing import Final

from mypy_extensions import i64

from cidx.core.name_counters import strip_name_counters

_X86_SIZES: Final = {
    "byte": 1,
    "word": 2,
    "dword": 4,
    "qword": 8,
    "tbyte": 10,
    "xword": 10,
    "xmmword": 16,
    "ymmword": 32,
    "zmmword": 64,
}
_A64_REGISTER_SIZES: Final = {"b": 1, "h": 2, "s": 4, "w": 4, "d": 8, "x": 8, "q": 16}
_A64_SUFFIX_SIZES: Final = {"b": 1, "h": 2, "w": 4}
# An operand in one of the banks of constants that the linker lays out, and nvdisasm's labels.
SASS_BANK_OPERAND: Final = re.compile(r"c\[0x([234])\]\[(U?R(?:\d+|Z))?\+?(0x[0-9a-f]+)?\]")
_SASS_LABEL: Final = re.compile(r"\.L_x_\d+")


def get_access_size(isa: str, mnemonic: str, operands: str) -> i64:
    """Return how many bytes a load reads at its target; 0 if that is unknown, or it indexes a table there."""
    if isa == "x86-64" or isa == "i386":
        end: i64 = operands.find(" ptr ")
        if end < 0 or "[rip" not in operands:
            is_absolute = end >= 0 and "[0x" in operands
            if not is_absolute:
                return 0
        return _X86_SIZES.get(operands[operands.rfind(" ", 0, end) + 1 : end], 0)
    if isa == "a64":
        if ", w" in operands[operands.find("[") :] or ", x" in operands[operands.find("[") :]:
            return 0
        size: i64 = _A64_SUFFIX_SIZES.get(mnemonic[-1:], 0) or _A64_REGISTER_SIZES.get(operands[:1], 0)
        return 2 * size if mnemonic.startswith(("ldp", "ldnp")) else size
    if isa == "sass" and (bank := SASS_BANK_OPERAND.search(operands)) and (bank[2] or "RZ").endswith("RZ"):
        opcode = mnemonic.rpartition(" ")[2]
        return (
            16 if ".128" in opcode else 8 if ".64" in opcode or ".WIDE" in opcode or opcode[:1] == "D" else 4
        )
    return 0


def mask_sass_operands(operands: str) -> str:
    """Return `operands` without the offsets in banks and the numbers in names, which other functions shift."""
    operands = SASS_BANK_OPERAND.sub(r"c[0x\1][\2]", operands).replace("[RZ]", "[]").replace("[URZ]", "[]")
    return strip_name_counters(_SASS_LABEL.sub(".L", operands)) if "(" in operands else operands


def replace_address(isa: str, operands: str, target: int | None, replacement: str) -> str:
    """Return `operands` with `replacement` for the number that encodes all or a part of the address `target`."""
    if isa == "x86-64" or isa == "i386":
        patterns = [r"rip(?: [-+] \w+)?", hex(target or 0) + r"\b", r"(?<=\[)0\b|(?<=, )0$"]
    elif isa == "sass":
        patterns = [r"c\[0x[234]\]\[[^\]]*\]", r"(?<=@lo\()[^()]+", r"0x[0-9a-f]+$"]
    else:
        patterns = [
            r"(?:, #-?\w+)?(?=\]!?$)",
            r"-?\w+(?=\()",
            r"#?-?\d\w*$(?<![a-z]\d)(?<![a-z]\d\d)|#?0x\w+$",
        ]
    for pattern in patterns:
        match = re.search(pattern, operands)
        if match:
            separator = ", " if operands[match.end() : match.end() + 1] == "]" and isa[:1] in "at" else ""
            return operands[: match.start()] + separator + replacement + operands[match.end() :]
    return f"{operands} {replacement}"
