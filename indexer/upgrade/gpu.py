"""Format 2 corrections to the rows of AMD code objects: register counts, and zero padding as data."""

import sqlite3

# Format 1 stored the metadata's .vgpr_count, which includes the AGPRs on the models that have them.
_UPDATE_REGISTERS = """
UPDATE kernels SET registers = CASE
  WHEN target GLOB 'gfx908*' THEN iif(accumulation_registers = 0 OR registers > accumulation_registers, registers, NULL)
  WHEN registers >= accumulation_registers THEN registers - accumulation_registers END
WHERE target GLOB 'gfx90[8a]*' OR target GLOB 'gfx9[45]*' OR target GLOB 'gfx9-4-*'
"""
_ZERO_WORD_FORM = ("amdgcn", ".word", "0x00000000", 9 | 4 << 6)  # traits: flow "data", 4 bytes
_AMD_OBJECTS = """
SELECT r.first_form_id, o.id FROM objects o JOIN form_ranges r ON r.object_id = o.id WHERE o.isa = 'amdgcn'
"""
# Each zero word that was decoded as an instruction, and whether it lies outside functions and ends such a gap.
_ZERO_WORDS = """
SELECT i.address, i.form_id, (SELECT mnemonic FROM _forms WHERE id = i.form_id),
  coalesce((SELECT end_address <= i.address FROM function_ranges WHERE object_id = :id AND start_address <= i.address
    ORDER BY start_address DESC LIMIT 1), 1),
  EXISTS (SELECT 1 FROM function_ranges WHERE object_id = :id AND start_address = i.address + 4)
    OR EXISTS (SELECT 1 FROM _regions WHERE object_id = :id AND address + size = i.address + 4)
FROM _instructions i
WHERE i.object_id = :id
  AND (SELECT traits & 15 != 9 AND traits >> 6 = 4 AND mnemonic IN ('v_cndmask_b32_e32', 'v_illegal', '.word')
    FROM _forms WHERE id = i.form_id)
  AND (SELECT substr(bytes, i.address - address + 1, 4) FROM _pages WHERE object_id = :id AND address <= i.address
    ORDER BY address DESC LIMIT 1) = zeroblob(4)
ORDER BY i.address DESC
"""
_POOL_OBJECTS = "SELECT object_id FROM form_ranges WHERE first_form_id = :first"
_POOL_END = "SELECT max(last_form_id) FROM form_ranges WHERE first_form_id = :first"


def migrate_gpu_rows(connection: sqlite3.Connection) -> None:
    connection.execute(_UPDATE_REGISTERS)
    # Objects that were built together share a pool of forms, which its first id names.
    padding_by_pool: dict[int, list[tuple[int, int, int]]] = {}
    for first_form_id, object_id in connection.execute(_AMD_OBJECTS).fetchall():
        if padding := _find_padding(connection, object_id):
            padding_by_pool.setdefault(first_form_id, []).extend(padding)
    for first_form_id, padding in padding_by_pool.items():
        _convert_to_data(connection, first_form_id, padding)


def _find_padding(connection: sqlite3.Connection, object_id: int) -> list[tuple[int, int, int]]:
    """Return the object id, address and form id of each instruction that format 2 stores as a zero word."""
    padding = []
    next_padding_address = None
    for address, form_id, mnemonic, is_in_gap, ends_gap in connection.execute(_ZERO_WORDS, {"id": object_id}):
        if mnemonic != "v_illegal" or (is_in_gap and (ends_gap or address + 4 == next_padding_address)):
            padding.append((object_id, address, form_id))
            next_padding_address = address
    return padding


def _convert_to_data(
    connection: sqlite3.Connection, first_form_id: int, padding: list[tuple[int, int, int]]
) -> None:
    """Give the `padding` rows the zero word's form, and delete the forms that only they used."""
    pool = {"first": first_form_id}
    [(last_form_id,)] = connection.execute(_POOL_END, pool)
    existing_form = connection.execute(
        "SELECT id FROM _forms WHERE id BETWEEN ? AND ? AND (isa, mnemonic, operands, traits) = (?, ?, ?, ?)",
        (first_form_id, last_form_id, *_ZERO_WORD_FORM),
    ).fetchone()
    rows = [(object_id, address) for object_id, address, _ in padding]
    connection.executemany("DELETE FROM _instructions WHERE object_id = ? AND address = ?", rows)
    used_query = f"SELECT DISTINCT form_id FROM _instructions WHERE object_id IN ({_POOL_OBJECTS})"
    used_ids = {form_id for (form_id,) in connection.execute(used_query, pool)}
    unused_ids = sorted({form_id for _, _, form_id in padding} - used_ids)
    connection.executemany("DELETE FROM _forms WHERE id = ?", [(form_id,) for form_id in unused_ids])
    if existing_form:
        [form_id] = existing_form
    else:
        form_id = unused_ids[0] if unused_ids else _move_pool(connection, first_form_id, last_form_id) + 1
        connection.execute(
            "INSERT INTO _forms (id, isa, mnemonic, operands, traits) VALUES (?, ?, ?, ?, ?)",
            (form_id, *_ZERO_WORD_FORM),
        )
    connection.executemany(
        f"INSERT INTO _instructions (object_id, address, form_id) VALUES (?, ?, {form_id})", rows
    )
    connection.executemany(
        f"UPDATE form_ranges SET last_form_id = max(last_form_id, {form_id}) WHERE object_id = ?",
        {(object_id,) for object_id, _ in rows},
    )


def _move_pool(connection: sqlite3.Connection, first_form_id: int, last_form_id: int) -> int:
    """Renumber a pool after all others, since pools must not overlap as it grows. Return its new last id."""
    [(highest_id,)] = connection.execute("SELECT seq FROM sqlite_sequence WHERE name = '_forms'")
    shift: int = highest_id + 1 - first_form_id
    for statement in (
        "UPDATE _forms SET id = id + :shift WHERE id BETWEEN :first AND :last",
        f"UPDATE _instructions SET form_id = form_id + :shift WHERE object_id IN ({_POOL_OBJECTS})",
        "UPDATE form_ranges SET first_form_id = first_form_id + :shift, last_form_id = last_form_id + :shift"
        " WHERE first_form_id = :first",
    ):
        connection.execute(statement, {"first": first_form_id, "last": last_form_id, "shift": shift})
    return last_form_id + shift
