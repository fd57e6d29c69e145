"""Jump tables of x86-64 code on a host that does not have iced-x86."""

import pytest

from tests.indexer.analysis.test_jump_tables import COMPILERS, SOURCE, link_program, parse_tables
from tests.support import query_database, run_cidx

CASES = "SELECT group_concat(target_address) FROM edges WHERE kind = 'indirect' GROUP BY source_address"


@pytest.mark.parametrize(("compiler", "flags"), [("gcc", "-O0 -fPIE"), ("clang", "-O2 -fno-pie")])
def test_cases_are_the_labels_in_the_compilers_tables(work, compiler, flags):
    triple, *command = COMPILERS[compiler]
    assembly = work.compile(*command, *flags.split(), "-S", SOURCE, out="a.s")
    program, labels = link_program(work, triple, assembly)
    site = work.write("site/sitecustomize.py", "import sys; sys.modules['iced_x86'] = None").parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(site))
        assert run_cidx("build", program, "--db", work / "a.db").status == 0
    assert "without iced-x86" in query_database(work / "a.db", "SELECT decoder FROM objects")[0][0]
    cases = {frozenset(map(int, targets.split(","))) for (targets,) in query_database(work / "a.db", CASES)}
    assert cases == parse_tables(assembly, program, labels)
