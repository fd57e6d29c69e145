"""A cache of one object's instructions and blocks by address, fetched in batches. Addresses are signed."""

from typing import Final, final

from mypy_extensions import i64

from cidx.queries.base.bulk import fetch_rows_by_id, format_id_query
from cidx.queries.base.session import Session
from cidx.queries.lookup.range_queries import INSTRUCTION_PROBE, get_probe_column, make_probe_query, probe

_FORMS: Final = format_id_query(
    "r.id, r.size, r.flow, r.conditional, r.mnemonic, instr(r.operands, '[') > 0", "instruction_forms"
)
_BLOCKS: Final = make_probe_query(
    "_blocks",
    "r.address, r.function_id, (SELECT address FROM functions WHERE id = r.function_id), r.ending & 15",
)


@final
class Form:
    def __init__(self, size: i64, flow: str, conditional: i64, mnemonic: str, uses_memory: i64) -> None:
        self.size = size
        self.flow = flow
        self.is_conditional = conditional != 0
        self.mnemonic = mnemonic
        self.uses_memory = uses_memory != 0


@final
class Instruction:
    def __init__(self, address: i64, form: Form, target: i64) -> None:
        self.address = address
        self.end = address + form.size
        self.form = form
        self.target = target  # or NO_VALUE


@final
class Block:
    def __init__(self, address: i64, function_id: i64, entry: i64, falls_through: bool) -> None:
        self.address = address
        self.function_id = function_id
        self.entry = entry  # of its function
        self.falls_through = falls_through


@final
class InstructionCache:
    def __init__(self, session: Session, object_id: int) -> None:
        self.session = session
        self.object_id = object_id
        self.instructions: dict[int, Instruction | None] = {}
        self.blocks: dict[int, Block | None] = {}
        self._forms: dict[int | None, Form] = {}

    def fetch_instructions(self, addresses: list[int]) -> None:
        missing = sorted({address for address in addresses if address not in self.instructions})
        rows = probe(self.session, INSTRUCTION_PROBE, self.object_id, missing)
        ids = get_probe_column(rows, 2, 4)
        for form in fetch_rows_by_id(
            self.session.connections, _FORMS, {form_id for form_id in ids if form_id not in self._forms}
        ):
            self._forms[form[0]] = Form(form[1], form[2], form[3], form[4], form[5])
        self.instructions.update(dict.fromkeys(missing))
        for row in range(i64(len(ids))):
            address, start, instruction_form = (
                missing[rows[4 * row]],
                rows[4 * row + 1],
                self._forms[ids[row]],
            )
            if int(start) <= address < int(start + instruction_form.size):
                self.instructions[address] = Instruction(start, instruction_form, rows[4 * row + 3])

    def fetch_blocks(self, addresses: list[int]) -> None:
        missing = sorted({address for address in addresses if address not in self.blocks})
        rows = probe(self.session, _BLOCKS, self.object_id, missing)
        self.blocks.update(dict.fromkeys(missing))
        for offset in range(i64(0), len(rows), 5):
            self.blocks[missing[rows[offset]]] = Block(
                rows[offset + 1], rows[offset + 2], rows[offset + 3], rows[offset + 4] != 0
            )

    def get_instruction_ending_at(self, end: int) -> Instruction | None:
        instruction = self.instructions[end - 1]
        return instruction if instruction is not None and int(instruction.end) == end else None
