"""End-to-end tests of each machine, word size and byte order."""

import re

import pytest

from tests.indexer.formats.elf.expectations import (
    PROBE_FRAMES,
    assert_rows_cover_code,
    copy_probe_source,
    get_assigned_address,
    get_probe_frames,
    list_problems,
)
from tests.support import (
    build_test_index,
    find_elf_section,
    get_symbol_address,
    get_symbol_range,
    read_elf_symbols,
    read_llvm_disassembly,
    run_cidx,
    summarize_frames,
)

# Target triples, with the expected word size and byte order.
DECODED = {
    "x86_64-linux-gnu": (64, "little"),
    "i386-linux-gnu": (32, "little"),
    "aarch64-linux-gnu": (64, "little"),
    "aarch64_be-linux-gnu": (64, "big"),
    "armv7-linux-gnueabihf": (32, "little"),
    "armebv7-linux-gnueabihf": (32, "big"),
    "thumbv7m-none-eabi": (32, "little"),
    "thumbebv7m-none-eabi": (32, "big"),
    "riscv32-linux-gnu": (32, "little"),
    "riscv64-linux-gnu": (64, "little"),
    "powerpc-linux-gnu": (32, "big"),
    "powerpcle-linux-gnu": (32, "little"),
    "powerpc64-linux-musl": (64, "big"),
    "powerpc64le-linux-gnu": (64, "little"),
    "s390x-linux-gnu": (64, "big"),
    "mips-linux-gnu": (32, "big"),
    "mipsel-linux-gnu": (32, "little"),
    "mips64-linux-gnuabi64": (64, "big"),
    "mips64el-linux-gnuabi64": (64, "little"),
}
UNDECODED = ["sparc-linux-gnu", "sparcv9-linux-gnu", "hexagon-unknown-elf", "bpfel"]


@pytest.fixture(scope="module", params=DECODED)
def machine(request, module_work):
    """The same code as an object and as a program."""
    target = request.param
    flags = ("-g", "-O2", "-fno-pic", "-ffunction-sections", "-c")
    unit = module_work.cross_compile(target, *flags, copy_probe_source(module_work), out=f"{target}.o")
    program = module_work.cross_compile(target, "-Wl,-e,main", unit, out=target)
    word_size, byte_order = program.read_bytes()[4:6]
    assert (32 * word_size, ["little", "big"][byte_order - 1]) == DECODED[target]
    return unit, program


def test_program_has_its_frames(machine):
    _, program = machine
    index = build_test_index(program)
    assert get_probe_frames(index, program) == PROBE_FRAMES
    assert index.lookup_address(get_symbol_address(program, "probe")).symbol == "outer"
    assert list_problems(index) == []


def test_object_has_its_frames(machine):
    unit, _ = machine
    index = build_test_index(unit)
    assert summarize_frames(index.lookup_address(get_assigned_address(index, "probe")).frames) == PROBE_FRAMES
    assert [frame.function for frame in index.lookup_address(get_assigned_address(index, "main")).frames] == [
        "main"
    ]
    assert list_problems(index) == []


def test_instructions_match_llvm_objdump(machine):
    _, program = machine
    thumb_bit = program.name.startswith("thumb")
    extents = [get_symbol_range(program, name) for name in ("outer", "main")]
    bodies = [range(extent.start - thumb_bit, extent.stop - thumb_bit) for extent in extents]
    objdump_rows = [
        row for row in read_llvm_disassembly(program) if any(row.address in body for body in bodies)
    ]
    # Functions end in a literal pool on Arm, and in a traceback table of zeros on ppc64.
    expected = [(row.address, row.mnemonic in (".word", ".short", "<unknown>")) for row in objdump_rows]
    assert sum(not is_data for _, is_data in expected) > 20

    index = build_test_index(program)
    rows = index.sql("SELECT address, mnemonic LIKE '.%' FROM instructions ORDER BY address")
    actual = [row for row in rows if any(row[0] in body for body in bodies)]
    assert actual == expected
    assert_rows_cover_code(index, program)


@pytest.mark.parametrize("target", UNDECODED)
def test_machine_without_a_decoder_keeps_symbols_lines_and_offsets(work, target):
    unit = work.cross_compile(
        target, "-g", "-O2", "-fintegrated-as", "-c", copy_probe_source(work), out="inlined.o"
    )
    offset = find_elf_section(unit, ".text").file_offset + get_symbol_address(unit, "probe")

    index = build_test_index(unit)
    hit = index.lookup_address(get_assigned_address(index, "probe"))
    assert (hit.symbol, hit.file_offset, summarize_frames(hit.frames)) == ("outer", offset, PROBE_FRAMES)
    assert index.sql("SELECT * FROM instructions WHERE flow != 'data'") == []
    assert [kind for kind, _ in list_problems(index)] == ["no_decoder"]


def test_build_summary_reports_a_machine_without_a_decoder(work):
    unit = work.assemble("sparcv9", work.write("sparc.s", "nop"))

    result = run_cidx("build", unit, "--db", work / "cidx.db")
    assert result.status == 0
    assert "no decoder" in (result.stdout + result.stderr).lower()


@pytest.fixture(scope="module", params=["little-endian", "BE8", "BE32"])
def arm_modes(request, module_work):
    triple = "armv7-none-eabi" if request.param == "little-endian" else "armebv7-none-eabi"
    unit = module_work.assemble(triple, module_work.copy("arm_modes.s"))
    flags = ["--be8"] if request.param == "BE8" else []
    program = module_work.run_lld("-ein_arm", *flags, unit, out=request.param)
    stored_return = "e12fff1e" if request.param == "BE32" else "1eff2fe1"
    assert bytes.fromhex(stored_return) in program.read_bytes()
    assert {symbol.name[:2] for symbol in read_elf_symbols(program)} >= {"$a", "$t", "$d"}
    return program


def test_mapping_symbols_set_the_mode_and_mark_literal_pools(arm_modes):
    index = build_test_index(arm_modes)
    rows = index.sql(
        "SELECT iif(flow = 'data', NULL, isa), mnemonic, size FROM instructions ORDER BY address"
    )
    assert rows[:7] == [
        ("a32", "ldr", 4),
        ("a32", "bx", 4),
        (None, ".word", 4),
        ("t32", "ldr", 2),
        ("t32", "movs", 2),
        ("t32", "movw", 4),
        ("t32", "b", 2),
    ]
    alignment, *rest = rows[7:]
    assert (alignment[0], rest) == ("t32", [(None, ".word", 4), ("t32", "bx", 2)])
    assert_rows_cover_code(index, arm_modes)


def test_literal_is_shown_in_the_byte_order_of_data(arm_modes):
    assert (
        build_test_index(arm_modes)
        .lookup_address(get_symbol_address(arm_modes, "in_arm") + 8)
        .instruction.text
        == ".word 0x12345678"
    )


def test_thumb_bit_is_cleared_on_functions_only(arm_modes):
    function, data_address = (
        get_symbol_address(arm_modes, "in_thumb"),
        get_symbol_address(arm_modes, "odd_byte"),
    )
    assert function & 1 and data_address & 1

    index = build_test_index(arm_modes)
    assert [match.address for name in ("in_thumb", "odd_byte") for match in index.symbol(name)] == [
        function - 1,
        data_address,
    ]
    hit = index.lookup_address(function - 1)
    assert (hit.symbol, hit.symbol_offset) == ("in_thumb", 0)


def test_mapping_symbols_are_never_names(arm_modes):
    text = find_elf_section(arm_modes, ".text")

    index = build_test_index(arm_modes)
    hits = index.lookup_addresses(range(text.address, text.address + text.size))
    assert {hit.symbol for hit in hits.values()} == {"in_arm", "in_thumb"}
    assert index.sql("SELECT name FROM symbols WHERE name LIKE '$%'") == []


def test_stripped_thumb_function_takes_its_mode_from_the_thumb_bit(work):
    source = work.write(
        "modes.c",
        """
        __attribute__((target("arm"))) int in_arm(int x) { return x + 1; }
        __attribute__((target("thumb"))) int in_thumb(int x) { return x + 2; }
        """,
    )
    library = work.cross_compile("armv7-linux-gnueabihf", "-O2", "-shared", "-s", source)
    assert {symbol.name for symbol in read_elf_symbols(library)} == {"in_arm", "in_thumb"}

    rows = build_test_index(library).sql("SELECT function, isa, mnemonic FROM instructions ORDER BY address")
    assert rows == [
        ("in_arm", "a32", "add"),
        ("in_arm", "a32", "bx"),
        ("in_thumb", "t32", "adds"),
        ("in_thumb", "t32", "bx"),
    ]


@pytest.mark.parametrize("triple", ["aarch64", "riscv64"])
def test_data_mapping_symbol_stops_decoding_until_the_next_code_one(work, triple):
    encoded_return = {"aarch64": 0xD65F03C0, "riscv64": 0x00008067}[triple]
    source = work.write("pool.s", f".globl pool\npool: nop\n.word {encoded_return:#x}\nret")
    unit = work.assemble(triple, source)
    assert [symbol.name[:2] for symbol in read_elf_symbols(unit)] == ["$x", "$d", "$x", "po"]

    index = build_test_index(unit)
    assert index.query_column("SELECT flow FROM instructions ORDER BY address") == ["plain", "data", "return"]
    assert index.query_column("SELECT name FROM symbols") == ["pool"]


def compile_elfv1_object(work):
    flags = ("-mabi=elfv1", "-g", "-O2", "-fPIC", "-c")
    return work.cross_compile("powerpc64-linux-gnu", *flags, copy_probe_source(work), out="inlined.o")


def assert_functions_are_at_their_code(work, path):
    assert re.search(r"F \.opd\s.* outer$", work.run("llvm-objdump-19", "-t", path), re.MULTILINE)

    index = build_test_index(path)
    hit = index.lookup_address(get_assigned_address(index, "probe"))
    assert (hit.symbol, hit.section, summarize_frames(hit.frames)) == ("outer", ".text", PROBE_FRAMES)
    assert [index.lookup_address(match.address).section for match in index.symbol("main")] == [".text"]


def test_ppc64_elfv1_object_names_code_through_descriptors(work):
    assert_functions_are_at_their_code(work, compile_elfv1_object(work))


def test_ppc64_elfv1_library_names_code_through_descriptors(work):
    library = work.compile("powerpc64-linux-gnu-ld", "-shared", compile_elfv1_object(work), out="library.so")
    assert_functions_are_at_their_code(work, library)


def test_x86_instructions_that_capstone_misdecodes_keep_instruction_boundaries(work):
    lines = ["vaddph %zmm3, %zmm2, %zmm1", "ret", "ud1l 0x16(%eax), %eax", "ret", "tilezero %tmm0", "ret"]
    program = work.run_lld(
        "-emain", work.assemble("x86_64", work.write("new.s", "\n".join([".globl main", "main:", *lines])))
    )
    expected = [(row.address, row.mnemonic) for row in read_llvm_disassembly(program)]
    assert [mnemonic for _, mnemonic in expected] == ["vaddph", "ret", "ud1", "ret", "tilezero", "ret"]

    assert (
        build_test_index(program).sql("SELECT address, mnemonic FROM instructions ORDER BY address")
        == expected
    )


@pytest.mark.parametrize(
    ("triple", "unknown", "leave"),
    [
        ("x86_64", ".byte 0x06", "ret"),
        ("aarch64", ".inst 0xffffffff", "ret"),
        ("riscv64", ".insn 4, 0xffffffeb", "ret"),
        ("powerpc64le", ".long 0x00000001", "blr"),
        ("s390x", ".byte 0xff, 0xff, 0x07, 0xfe, 0x07, 0xfe", "br %r14"),
    ],
)
def test_undecodable_bytes_get_a_row_and_the_next_return_is_decoded(work, triple, unknown, leave):
    source = work.write("unknown.s", f".globl main\nmain: {unknown}\nafter: {leave}")
    labelled = work.run_lld("-emain", work.assemble(triple, source))
    after = get_symbol_address(labelled, "after")
    program = work.run_objcopy(labelled, "--strip-symbol=after", tool="llvm-objcopy-19", out="unlabelled")

    index = build_test_index(program)
    decoded = index.sql("SELECT address, flow FROM instructions WHERE mnemonic NOT IN ('.word', '.byte')")
    assert decoded == [(after, "return")]
    assert_rows_cover_code(index, program)
