"""Every query of the cookbook, in stock sqlite3."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.cases import register_case
from benchmarks.measure import make_temporary_path, run, run_once
from benchmarks.product import get_default_build, query, sample_instruction_addresses, write_lines
from benchmarks.report import AT_MOST_PEER, Row

TIME_LIMIT_SECONDS = 2
ADDRESS_COUNT = 100_000
_MOST_FREQUENT_LINE = """
SELECT name, line FROM line_ranges JOIN files f ON f.id = file_id
GROUP BY file_id, line ORDER BY count(*) DESC LIMIT 1
"""
_MOST_INLINED = """
SELECT base_name FROM scope_names WHERE base_name IN (SELECT base_name FROM symbols)
GROUP BY base_name ORDER BY count(*) DESC LIMIT 1
"""
_MOST_WRITTEN = """
SELECT s.name FROM data_references d CROSS JOIN symbols s ON s.object_id = d.object_id AND s.address = d.target_address
WHERE d.kind = 'write' AND s.size GROUP BY s.name ORDER BY count(*) DESC LIMIT 1
"""
# A second build for the comparison: the same functions, a little larger.
_SECOND_BUILD = """
UPDATE object_paths SET label = 'old';
INSERT INTO object_paths (object_id, path, name, label, is_current) VALUES (2, 'next', 'next', 'new', 1);
INSERT INTO functions (object_id, name, address, size, fingerprint)
SELECT 2, name, address, size + 1, ~fingerprint FROM functions;
"""


def load_recipes(page: str = "cookbook.md") -> dict[str, str]:
    """Return each SQL query of `page` in docs/, keyed by the heading above it."""
    sections = re.split(r"^#+ ", (Path(__file__).parents[2] / "docs" / page).read_text(), flags=re.M)
    blocks = (
        (section.partition("\n")[0], re.search("```sql\n(.*?)```", section, re.S)) for section in sections
    )
    return {heading: block[1] for heading, block in blocks if block}


@register_case("cookbook", "libjvm.so")
def measure_cookbook(name: str) -> Iterator[Row]:
    db = Path(shutil.copy(get_default_build(name).db, make_temporary_path("cookbook.db")))
    addresses = write_lines(map(str, sample_instruction_addresses(db, ADDRESS_COUNT)))
    setup = [_SECOND_BUILD, "CREATE TABLE pcs (address INTEGER);", f".import --csv '{addresses}' pcs"]
    run_once(["sqlite3", "-bail", db], stdin=write_lines(setup))
    [(file, line)], [(inlined,)] = query(db, _MOST_FREQUENT_LINE), query(db, _MOST_INLINED)
    [(imported,)] = query(db, "SELECT max(name) FROM imports")
    common = {
        "object": 1,
        "file": file,
        "line": line,
        "old": "old",
        "new": "new",
        "library": "libc.so.6",
        "text": "err",
        "variable": query(db, _MOST_WRITTEN)[0][0],
    }
    for heading, statement in load_recipes().items():
        values = common | {"name": imported if "imports" in heading else inlined}
        settings = [f'.parameter set :{key} "{value!r}"' for key, value in values.items()]
        query_run = run(["sqlite3", "-bail", db], stdin=write_lines([*settings, statement]))
        if "AVX-512" not in heading:  # which a portable build does not use
            query_run.require_matches(".")
        yield Row(
            f"cookbook: {heading}",
            name,
            "the time allowed",
            TIME_LIMIT_SECONDS,
            query_run.seconds,
            AT_MOST_PEER,
        )
