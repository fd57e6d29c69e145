"""The relocation types that complete the address of data in a relocatable object's code, by e_machine.

Of a pair, only the one that gives the address's last part is listed. A thread-local variable's access counts
as one through the GOT, unless it is direct.
"""

from cidx.indexer.model.references import ABSOLUTE, PC_RELATIVE, THROUGH_GOT


def _make_modes(absolute: tuple[int, ...], relative: tuple[int, ...], got: tuple[int, ...]) -> dict[int, int]:
    return (
        dict.fromkeys(absolute, ABSOLUTE)
        | dict.fromkeys(relative, PC_RELATIVE)
        | dict.fromkeys(got, THROUGH_GOT)
    )


OPERAND_MODES = {
    "X86_64": _make_modes((1, 10, 11, 21, 23, 25), (2, 4), (9, 19, 22, 27, 34, 41, 42, 43, 44)),
    "386": _make_modes((1, 9, 17, 32), (), (3, 15, 16, 18, 43)),
    "AARCH64": _make_modes((257, 273, 274, 277, 278, 284, 285, 286, 299), (), (309, 312, 313, 542, 551, 564)),
    "ARM": _make_modes((2, 44, 48), (3,), (26, 96, 104, 107, 108)),
    "RISCV": _make_modes((1, 2, 23, 27, 28, 30, 31), (), (20, 21, 22)),
}
ARM_MOVT, THUMB_MOVT = 44, 48
# R_RISCV_PCREL_LO12_I and _S name the label of an `auipc`, whose own relocation names the target.
RISCV_LOW_TYPES = (24, 25)
RISCV_HIGH_TYPES = (20, 21, 22, 23)
