"""An upgrade from format 1 derives the names of Fortran and Go as a build does."""

import cidx
from tests.indexer.upgrade.test_upgrade_format_1 import copy_format_1
from tests.support import BuiltIndex

# The rows that format 1 has for functions with these names.
RENAMINGS = """
UPDATE symbols SET name = '__grid_MOD_relax', demangled = '__grid_MOD_relax', base_name = '__grid_MOD_relax'
WHERE name = 'sum';
UPDATE functions SET name = '__grid_MOD_relax' WHERE name = 'sum';
UPDATE _stored_names SET name = '__grid_MOD_relax' WHERE name = 'sum';
UPDATE symbols SET name = 'runtime.mallocgc', demangled = 'runtime.mallocgc', base_name = 'runtime' WHERE name = 'nest';
UPDATE symbols SET demangled = 'bool operator==<box>(box, box)', base_name = 'box' WHERE name = 'left';
UPDATE _stored_names SET name = 'operator==<box>(box, box)', base_name = 'box' WHERE name = 'square';
"""


def test_source_names_are_found_after_an_upgrade(work):
    index = BuiltIndex(copy_format_1(work, RENAMINGS))
    cidx.upgrade(index.db)
    assert {match.name for match in index.symbol("mallocgc")} == {"runtime.mallocgc"}
    assert {match.demangled for match in index.symbol("relax")} == {"grid::relax"}
    assert {match.inlined for match in index.symbol("operator==")} == {False, True}
    assert index.sql("SELECT 1 FROM functions WHERE name = 'grid::relax'")
    assert set(index.query_column("SELECT name FROM scope_names WHERE base_name = 'relax'")) == {
        "grid::relax"
    }
