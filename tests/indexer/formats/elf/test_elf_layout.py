"""How addresses map to sections and file offsets."""

import struct

import pytest

import cidx
from tests.indexer.formats.elf.expectations import (
    FREESTANDING,
    PROBE_FRAMES,
    assert_rows_cover_code,
    copy_probe_source,
    get_assigned_address,
    get_probe_frames,
    get_source_rows,
)
from tests.support import (
    build_test_index,
    find_elf_section,
    find_marker_line,
    get_symbol_address,
    get_symbol_range,
    read_elf_sections,
    read_llvm_disassembly,
    summarize_frames,
    to_stored_address,
)

KERNEL_TEXT = 0xFFFFFFFF81000000
MARKED = """
    int filled = 0x5eed5eed;
    char zeroed[4096];
    int main(void) { __asm__ volatile("marked: movl $0x1badcafe, %eax"); }
"""
MARKED_CODE = b"\xb8" + struct.pack("<I", 0x1BADCAFE)


@pytest.fixture(scope="module", params=["lld shared", "no pie"])
def shifted(request, module_work):
    """A file whose addresses differ from its offsets."""
    source = module_work.write("marked.c", MARKED)
    if request.param == "no pie":
        return module_work.run_gcc("-no-pie", source, out="fixed")
    return module_work.cross_compile("x86_64-linux-gnu", "-shared", "-fPIC", source, out="lld.so")


@pytest.mark.parametrize(
    ("name", "contents"), [("marked", MARKED_CODE), ("filled", struct.pack("<I", 0x5EED5EED))]
)
def test_file_offset_is_computed_from_the_segment(shifted, name, contents):
    address, offset = get_symbol_address(shifted, name), shifted.read_bytes().index(contents)
    assert address != offset

    index = build_test_index(shifted)
    assert index.lookup_address(address).file_offset == offset
    assert index.lookup_address(offset, file_offset=True).address == address
    assert index.query_value("SELECT file_offset FROM symbols WHERE name = ?", name) == offset


def test_bytes_that_are_not_in_the_file_have_no_offset(shifted):
    address = get_symbol_address(shifted, "zeroed") + 9
    assert find_elf_section(shifted, ".bss").type == "SHT_NOBITS"

    index = build_test_index(shifted)
    hit = index.lookup_address(address)
    assert (hit.section, hit.symbol, hit.symbol_offset) == (".bss", "zeroed", 9)
    assert (hit.file_offset, hit.instruction) == (None, None)
    assert index.query_value("SELECT file_offset FROM symbols WHERE name = 'zeroed'") is None


def test_address_inside_an_instruction_gives_that_instruction(shifted):
    start = get_symbol_address(shifted, "marked")
    instruction = build_test_index(shifted).lookup_address(start + 3).instruction
    assert (instruction.address, instruction.size, instruction.text) == (start, 5, "mov eax, 0x1badcafe")


def test_address_outside_every_segment_is_a_miss(shifted):
    [answer] = build_test_index(shifted).where(0x7000_0000)
    assert answer.miss


def test_each_executable_byte_is_in_exactly_one_row(shifted):
    assert_rows_cover_code(build_test_index(shifted), shifted)


@pytest.mark.parametrize("target", ["x86_64-linux-gnu", "i386-linux-gnu", "riscv64-linux-gnu"])
def test_relocations_kept_in_a_linked_file_are_not_applied_again(work, target):
    flags = ("-g", "-O2", "-Wl,-e,main,-Ttext=0x400000", copy_probe_source(work))
    plain, with_relocations = (
        work.cross_compile(target, *flags, out="plain"),
        work.cross_compile(target, *flags, "-Wl,--emit-relocs", out="kept"),
    )
    assert find_elf_section(with_relocations, ".rela.debug_info") or find_elf_section(
        with_relocations, ".rel.debug_info"
    )

    index = build_test_index(with_relocations)
    assert get_probe_frames(index, with_relocations) == PROBE_FRAMES
    assert get_source_rows(index) == get_source_rows(build_test_index(plain))


@pytest.fixture(scope="module")
def kernel(module_work):
    """An image linked like vmlinux: at the top of the address space, with its relocations."""
    flags = ("-g", "-O2", "-mcmodel=kernel", "-fno-pie", f"-Wl,-Ttext={KERNEL_TEXT:#x},--emit-relocs")
    image = module_work.run_gcc(*flags, *FREESTANDING, copy_probe_source(module_work), out="vmlinux")
    assert find_elf_section(image, ".text").address == KERNEL_TEXT and find_elf_section(
        image, ".rela.debug_line"
    )
    return image


def test_kernel_address_resolves_as_a_number_or_as_text(kernel):
    probe, outer = get_symbol_address(kernel, "probe"), get_symbol_address(kernel, "outer")

    index = build_test_index(kernel)
    for query in (probe, f"{probe:x}", f"outer+{probe - outer:#x}"):
        hit = index.lookup_address(query)
        assert (hit.address, hit.instruction.address, summarize_frames(hit.frames)) == (
            probe,
            probe,
            PROBE_FRAMES,
        )


def test_largest_signed_address_has_no_kernel_instruction(kernel):
    index, probe = build_test_index(kernel), get_symbol_address(kernel, "probe")
    assert index.instruction_at(probe).address == probe
    assert index.instruction_at((1 << 63) - 1) is None


def test_kernel_ranges_are_unsigned_and_sorted(kernel):
    outer = get_symbol_range(kernel, "outer")

    index = build_test_index(kernel)
    assert [(match.address, match.size) for match in index.symbol("outer")] == [(outer.start, len(outer))]
    assert [row.address for row in index.disasm("outer")] == [
        row.address for row in read_llvm_disassembly(kernel, within=outer)
    ]
    [match] = index.line(f"inlined.h:{PROBE_FRAMES[0][2]}")
    assert match.start <= get_symbol_address(kernel, "probe") < match.end <= outer.stop


def test_kernel_addresses_in_sql_are_twos_complement(kernel):
    index = build_test_index(kernel)
    assert index.query_value(
        "SELECT line FROM instructions WHERE address = ?",
        to_stored_address(get_symbol_address(kernel, "probe")),
    )
    assert index.query_value("SELECT printf('%x', min(address)) FROM instructions") == f"{KERNEL_TEXT:x}"
    targets = index.query_column("SELECT target_address FROM instructions WHERE flow = 'call'")
    assert targets == [to_stored_address(get_symbol_address(kernel, "outer"))]


def link_four_byte_function(work, start):
    source = work.write(
        "edge.s",
        """
        .globl main
        .type main, @function
        main:   nop     # BYTE0
                xchg %ax, %ax   # BYTE1
                ret     # BYTE3
        .size main, . - main
        """,
    )
    script = work.write("edge.ld", f"SECTIONS {{ .text {start:#x} : {{ *(.text) }} }}")
    program = work.compile("ld", "-T", script, "-emain", "-n", work.run_gcc("-g", "-c", source, out="edge.o"))
    assert get_symbol_range(program, "main") == range(start, start + 4)
    return program, source


@pytest.mark.parametrize("start", [2**63 - 4, 2**63 - 2], ids=hex)
def test_segment_that_reaches_the_sign_bit_from_below_is_rejected(work, start):
    program, _ = link_four_byte_function(work, start)

    [outcome] = cidx.build([program], db=work / "cidx.db", jobs=1).outcomes
    assert outcome.status == "failed" and "segment" in outcome.message


@pytest.mark.parametrize("start", [2**63, 2**64 - 4], ids=hex)
def test_function_at_either_end_of_the_upper_half_resolves(work, start):
    program, source = link_four_byte_function(work, start)

    index = build_test_index(program)
    for offset, first_byte in enumerate([0, 1, 1, 3]):
        hit = index.lookup_address(start + offset)
        assert (hit.symbol, hit.symbol_offset, hit.instruction.address) == (
            "main",
            offset,
            start + first_byte,
        )
        assert summarize_frames(hit.frames) == [
            ("main", "edge.s", find_marker_line(source, f"BYTE{first_byte}"))
        ]
    assert [row.address - start for row in index.disasm("main")] == [0, 1, 3]


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
def test_file_without_section_headers_is_read_from_its_segments(work, hash_style):
    full = work.run_gcc(
        "-O2", "-shared", "-fPIC", f"-Wl,--hash-style={hash_style}", copy_probe_source(work), out="full.so"
    )
    stripped = work.run_objcopy(full, "--strip-sections", tool="llvm-objcopy-19", out="bare.so")
    assert read_elf_sections(stripped) == []
    text = find_elf_section(full, ".text")

    index = build_test_index(stripped)
    for name in ("outer", "main"):
        body = get_symbol_range(full, name)
        hit = index.lookup_address(body.start + 1)
        assert (hit.symbol, hit.symbol_offset, hit.section) == (name, 1, None)
        assert hit.file_offset == body.start + 1 - text.address + text.file_offset
        assert [row.address for row in index.disasm(name)] == [
            row.address for row in read_llvm_disassembly(full, within=body)
        ]


def test_symbol_in_a_section_past_65280_is_found_through_extended_indexes(work):
    fillers = "".join(f'.section .d{number}, "a"\n' for number in range(65_300))
    far = '.section .text.far, "ax"\n.globl far\nnop\nfar: ret\n'
    unit = work.assemble("x86_64", work.write("many.s", f".text\nint3\n{fillers}{far}"))
    assert struct.unpack_from("<H", unit.read_bytes(), 0x3C) == (0,)  # e_shnum
    [readelf_fields] = [
        line.split() for line in work.run("readelf", "-sW", unit).splitlines() if line.endswith(" far")
    ]
    assert int(readelf_fields[-2]) > 65_280

    index = build_test_index(unit)
    hit = index.lookup_address(get_assigned_address(index, "far"))
    assert (hit.symbol, hit.section, hit.section_offset, hit.instruction.text) == (
        "far",
        ".text.far",
        1,
        "ret",
    )
