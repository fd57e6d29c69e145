"""Comparing two indexed builds of one library, against the time that one of them takes to index."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.cases import register_case
from benchmarks.inputs import fetch
from benchmarks.measure import make_temporary_path, require, run, run_once
from benchmarks.product import get_command, get_default_build, query
from benchmarks.report import Row, make_speedup_target

EDITED_FUNCTION_COUNT = 1000
# One `mov r32, imm32` in each function.
_IMMEDIATES = """
SELECT min(file_offset) + 1 FROM instructions WHERE size = 5 AND function_id IS NOT NULL AND form_id IN (
  SELECT id FROM instruction_forms WHERE size = 5 AND mnemonic = 'mov'
    AND operands GLOB 'e??, *' AND operands NOT GLOB '*ptr*')
GROUP BY function_id
"""


def _write_edited_copy(name: str, db: Path) -> tuple[Path, int]:
    """Return a copy of the input `name` with another constant in some functions, and their number."""
    offsets = [offset for (offset,) in query(db, _IMMEDIATES)]
    offsets = offsets[:: max(1, len(offsets) // EDITED_FUNCTION_COUNT)]
    path = Path(shutil.copy(fetch(name), make_temporary_path(name)))
    with path.open("r+b") as stream:
        for offset in offsets:
            stream.seek(offset)
            low_byte = stream.read(1)[0]
            stream.seek(offset)
            stream.write(bytes([low_byte ^ 1]))
    return path, len(offsets)


@register_case("diff", "libjvm.so", "libc.so.6")
def measure_diff(name: str) -> Iterator[Row]:
    build, new_db = get_default_build(name), make_temporary_path("edited.db")
    path, edited_count = _write_edited_copy(name, build.db)
    run_once([*get_command(), "build", "--db", new_db, path])
    diff_run = run([*get_command(), "diff", build.db, new_db])
    changed_count = diff_run.count_matches("^changed ")
    require(
        changed_count == edited_count, f"{edited_count} functions were edited, but {changed_count} changed"
    )
    target = make_speedup_target(10) if name == "libjvm.so" else None
    work = f"diff with {changed_count:,} changed functions"
    yield Row(work, name, "one cidx build", build.run.seconds, diff_run.seconds, target)
