"""iced-x86, configured to print as capstone does, for x86 instructions that capstone lacks or misdecodes."""

import re
from functools import cache

from iced_x86 import Decoder, DecoderOptions, Formatter, FormatterSyntax, MemorySizeOptions

from cidx.isa.decode_request import DecodeBatch

DECORATOR = re.compile(r"(?<! )(\{(?:k\d|z)\})")
ROUNDING = re.compile(r"\{(?:r[nduz]e?-)?sae\}")


@cache
def _get_formatter() -> Formatter:
    formatter = Formatter(FormatterSyntax.INTEL)
    formatter.hex_prefix = "0x"
    formatter.hex_suffix = ""
    formatter.uppercase_hex = False
    formatter.space_after_operand_separator = True
    formatter.space_between_memory_add_operators = True
    formatter.rip_relative_addresses = True
    formatter.show_branch_size = False
    formatter.memory_size_options = MemorySizeOptions.ALWAYS
    return formatter


def _move_rounding_mode(operands: str) -> str:
    """Move the rounding mode to where capstone prints it: a separate operand, before any immediate.

    iced-x86 attaches the rounding mode to a register.
    """
    rounding = ROUNDING.search(operands)
    if rounding is None:
        return operands
    parts = ROUNDING.sub("", operands).split(", ")
    parts.insert(len(parts) - parts[-1][0].isdigit(), rounding[0].replace("rne", "rn"))
    return ", ".join(parts)


def replace_texts(batch: DecodeBatch, entries: list[int], bits: int) -> None:
    """Replace the text of `entries`, or clear it if iced-x86 decodes no instruction of the entry's size."""
    formatter = _get_formatter()
    code = batch.get_code()
    for entry in entries:
        data = code[batch.starts[entry] : batch.get_end(entry)]
        instruction = Decoder(bits, data, DecoderOptions.MPX).decode()
        if instruction.is_invalid or instruction.len != len(data):
            batch.mnemonics[entry] = ""
            continue
        operands = formatter.format_all_operands(instruction)
        if "{" in operands:
            operands = _move_rounding_mode(DECORATOR.sub(r" \1", operands))
        batch.mnemonics[entry] = formatter.format_mnemonic(instruction)
        batch.operands[entry] = operands
