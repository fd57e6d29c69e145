"""Lookups of more addresses than fit in one query batch."""

import random
import re
import subprocess

import pytest

from tests.support import build_test_index, find_elf_section, read_llvm_frames, run_cidx

COUNT = 30_000


@pytest.fixture(scope="module")
def library(module_work):
    lines = ["static inline __attribute__((always_inline)) int mix(int x) { return x * x + 1; }"]
    lines += [f"int f{n}(int x) {{ return mix(x) ^ {n}; }}" for n in range(1200)]
    return module_work.run_gcc("-g", "-shared", "-fPIC", module_work.write("many.c", "\n".join(lines)))


@pytest.fixture(scope="module")
def addresses(library):
    """Shuffled addresses in `library`, with duplicates and misses."""
    text, generator = find_elf_section(library, ".text"), random.Random(1)
    code_addresses = generator.choices(range(text.address + 400, text.address + text.size), k=COUNT)
    return generator.sample([*code_addresses, *[0x7000_0000] * 3], COUNT + 3)


def test_command_answers_in_input_order(library, addresses):
    text = "".join(f"{address:#x}\n" for address in addresses)
    result = run_cidx("where", "-", "--format", "json", "--db", build_test_index(library).db, stdin=text)
    assert result.status == 1 and [record["query"] for record in result.records] == text.split()
    assert all(record.get("address", "0x70000000") == record["query"] for record in result.records)


def test_library_gives_llvms_frames_and_a_list_of_its_own_for_each(library, addresses):
    code_addresses = [address for address in addresses if address != 0x7000_0000]
    answers = build_test_index(library).where_many(code_addresses)
    assert len(set(map(id, answers))) == COUNT
    expected = read_llvm_frames(library, code_addresses)
    assert [list(hit.frames) for [hit] in answers] == [expected[address] for address in code_addresses]


@pytest.mark.parametrize("share", [1, 0.3, 0.01])
def test_each_address_gets_the_symbol_that_nm_gives_and_gaps_get_none(module_work, share):
    generator = random.Random(2)
    definitions = [
        f".type s{n}, @object\ns{n}: .fill {generator.choice([1, 2, 3, 17, 90])}\n.size s{n}, . - s{n}\n"
        f".fill {generator.choice([0, 0, 1, 20])}\n"
        for n in range(300)
    ]
    source = module_work.write(f"gaps-{share}.s", ".section .rodata\n" + "".join(definitions))
    library = module_work.run_gcc("-shared", "-nostdlib", source)
    nm_output = subprocess.check_output(["nm", "--print-size", library], text=True)
    names = {
        int(start, 16) + offset: name
        for start, size, name in re.findall(r"^(\w+) (\w+) r (s\d+)$", nm_output, re.MULTILINE)
        for offset in range(int(size, 16))
    }
    queried = [address for address in range(min(names), max(names) + 1) if generator.random() < share]
    assert [hit.symbol for [hit] in build_test_index(library).where_many(queried)] == list(
        map(names.get, queried)
    )
