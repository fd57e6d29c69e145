"""x86 code on a host that does not have iced-x86, such as AArch64."""

import tomllib

from packaging.requirements import Requirement

from cidx.isa.decoders import capstone
from tests.support import REPOSITORY, build_test_index


def test_iced_is_required_only_where_it_has_a_wheel():
    dependencies = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["dependencies"]
    [marker] = [
        requirement.marker for requirement in map(Requirement, dependencies) if "iced" in requirement.name
    ]
    machines = ["x86_64", "aarch64", "ppc64le"]
    assert [marker.evaluate({"platform_machine": machine}) for machine in machines] == [True, False, False]


def test_sweep_keeps_instruction_boundaries_and_guesses_no_text(work, monkeypatch):
    monkeypatch.setattr(capstone, "has_iced", lambda: False)
    source = work.write(
        "a.s", "push %rbp; vaddph %zmm1, %zmm2, %zmm3; tilerelease; senduipi %rax; pop %rbp; ret"
    )
    index = build_test_index(work.assemble("x86_64", source))
    assert index.sql("SELECT size, mnemonic FROM instructions ORDER BY address") == [
        (1, "push"),
        (6, ".byte"),
        (5, ".byte"),
        (4, ".byte"),  # capstone decodes it as rdrand
        (1, "pop"),
        (1, "ret"),
    ]
