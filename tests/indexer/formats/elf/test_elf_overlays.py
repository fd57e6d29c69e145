"""Firmware overlays: sections that share addresses. Each function has its own code and lines."""

import pytest

from tests.indexer.formats.elf.expectations import list_problems
from tests.support import (
    build_test_index,
    find_elf_section,
    find_marker_line,
    get_symbol_address,
    get_symbol_range,
    summarize_frames,
)

OVERLAY_ADDRESS = 0x2000_0000
SCRIPT = """
    SECTIONS {
      .text 0x08000000 : { start.o(.text*) }
      OVERLAY 0x20000000 : AT(0x08001000) {
        .radio { radio.o(.text*) *(.in_radio) }
        .motor { motor.o(.text*) *(.in_motor) }
      }
      OVERLAY 0x20001000 : AT(0x08002000) { .radio_data { radio.o(.data*) } .motor_data { motor.o(.data*) } }
      /DISCARD/ : { *(.ARM.exidx*) *(.eh_frame) }
    }
"""
START = "int radio_step(int), motor_step(int);\nint reset(int x) { return radio_step(x) + motor_step(2); }"
RADIO = """
    int radio_state = 1;
    static inline int tune(int x) { return x + 17; } // TUNE
    int radio_step(int x) { return tune(x); } // RADIO
"""
MOTOR = """
    int motor_state = 2;
    static inline int turn(int x) {
        return EXPRESSION; // TURN
    }
    int motor_step(int x) { return turn(x); } // MOTOR
"""
EQUAL_SIZE, LARGER = "x + 99", "(x ^ 99) * x"
TOOLCHAINS = {"lld": ("thumbv7m-none-eabi", "ld.lld-19"), "bfd": ("x86_64-linux-gnu", "ld.bfd")}


def link_firmware(work, sources, *flags, linker="lld"):
    target, tool = TOOLCHAINS[linker]
    objects = [
        work.cross_compile(
            target, "-O1", "-g", *flags, "-c", work.write(f"{name}.c", text), out=f"{name}.o"
        ).name
        for name, text in ({"start": START} | sources).items()
    ]
    script = work.write("fw.ld", SCRIPT)
    firmware = work.compile(tool, "-T", script, "-e", "reset", "--build-id", *objects, out="fw.elf")
    assert find_elf_section(firmware, ".radio").address == find_elf_section(firmware, ".motor").address
    return firmware


def link_two_steps(work, expression, linker="lld"):
    sources = {"radio": RADIO, "motor": MOTOR.replace("EXPRESSION", expression)}
    return link_firmware(work, sources, linker=linker)


def list_lines(index, function):
    query = "SELECT DISTINCT file, line FROM instructions WHERE function = ? AND line IS NOT NULL"
    return {(file.rpartition("/")[2], line) for file, line in index.sql(query, function)}


def assert_own_code_and_lines(work, index):
    firmware = work / "fw.elf"
    for name, inlined in (("radio", "tune"), ("motor", "turn")):
        source, function = work / f"{name}.c", f"{name}_step"
        frames = [
            (inlined, source.name, find_marker_line(source, inlined.upper())),
            (function, source.name, find_marker_line(source, name.upper())),
        ]
        assert (
            index.lookup_address(function).section,
            summarize_frames(index.lookup_address(function).frames),
        ) == (f".{name}", frames)
        assert list_lines(index, function) == {frame[1:] for frame in frames}
        offset, size = (
            find_elf_section(firmware, f".{name}").file_offset,
            len(get_symbol_range(firmware, function)),
        )
        code = index.query_column(
            "SELECT bytes FROM instructions WHERE function = ? ORDER BY address", function
        )
        assert b"".join(code) == firmware.read_bytes()[offset : offset + size]
    assert [hit.symbol for hit in index.where(OVERLAY_ADDRESS)] == ["radio_step", "motor_step"]
    assert [hit.symbol for hit in index.where(0x2000_1000)] == ["radio_state", "motor_state"]
    assert summarize_frames(index.lookup_address("reset").frames) == [("reset", "start.c", 2)]
    assert list_problems(index) == [] and not index.check()


@pytest.mark.parametrize("linker", TOOLCHAINS)
@pytest.mark.parametrize("expression", [EQUAL_SIZE, LARGER])
def test_each_overlay_has_its_own_code_and_lines(work, expression, linker):
    firmware = link_two_steps(work, expression, linker)
    have_equal_size = find_elf_section(firmware, ".radio").size == find_elf_section(firmware, ".motor").size
    assert have_equal_size == (expression == EQUAL_SIZE)

    index = build_test_index(firmware)
    assert_own_code_and_lines(work, index)
    if linker == "bfd":  # Thumb calls go through thunks. An address does not identify the loaded overlay.
        assert index.query_column("SELECT callee_id FROM calls") == [None, None]


def test_naming_the_file_selects_its_overlays(work):
    firmware = link_two_steps(work, LARGER)
    index, address = build_test_index(firmware), find_elf_section(firmware, ".radio").address
    assert {hit.symbol for hit in index.where(address, object=firmware)} == {"radio_step", "motor_step"}
    text = find_elf_section(firmware, ".text")
    assert index.file_offset_of(text.address, object=firmware) == text.file_offset


@pytest.mark.parametrize("order", ["linked", "together", "debug first", "debug last"])
def test_overlays_take_their_lines_from_a_separate_debug_file(work, order):
    firmware = link_two_steps(work, EQUAL_SIZE, "bfd")
    debug = work.run_objcopy(firmware, "--only-keep-debug", out="fw.debug")
    link = [f"--add-gnu-debuglink={debug}"] if order == "linked" else []
    stripped = work.run_objcopy(firmware, "--strip-all", *link, out="stripped.elf")
    builds = {
        "linked": [[stripped]],
        "together": [[stripped, debug]],
        "debug first": [[debug], [stripped]],
        "debug last": [[stripped], [debug]],
    }
    for paths in builds[order]:
        index = build_test_index(*paths, db=work / "cidx.db")
    assert_own_code_and_lines(work, index)


def link_one_unit(work, text):
    for name in ("radio", "motor"):
        text = text.replace(f"int {name}_", f'__attribute__((section(".in_{name}"))) int {name}_')
    return link_firmware(work, {"radio": text, "motor": ""})


@pytest.mark.parametrize("expression", [EQUAL_SIZE, LARGER])
def test_one_unit_may_have_a_function_in_each_overlay(work, expression):
    text = f"int radio_step(int x) {{ return x + 17; }}\nint motor_step(int x) {{ return {expression}; }}"
    firmware = link_one_unit(work, text)
    have_equal_size = find_elf_section(firmware, ".radio").size == find_elf_section(firmware, ".motor").size
    assert have_equal_size == (expression == EQUAL_SIZE)

    index = build_test_index(firmware)
    assert summarize_frames(index.lookup_address("radio_step").frames) == [("radio_step", "radio.c", 1)]
    assert summarize_frames(index.lookup_address("motor_step").frames) == [("motor_step", "radio.c", 2)]


def test_equal_functions_of_one_unit_that_start_with_inlined_code_have_no_lines(work):
    text = (RADIO + MOTOR.replace("EXPRESSION", EQUAL_SIZE)).replace("int radio_state = 1;", "")
    index = build_test_index(link_one_unit(work, text.replace("int motor_state = 2;", "")))
    assert list_lines(index, "radio_step") == list_lines(index, "motor_step") == set()
    assert [kind for kind, _ in list_problems(index)] == ["unsupported"] * 2


@pytest.mark.parametrize("expression", [EQUAL_SIZE, LARGER])
def test_several_functions_of_one_unit_never_get_the_lines_of_another_overlay(work, expression):
    bodies = {"radio_step": "x + 1", "radio_stop": "x + 2", "motor_step": expression, "motor_stop": "x + 4"}
    text = "\n".join(f"int {name}(int x) {{ return {body}; }}" for name, body in bodies.items())
    index = build_test_index(link_one_unit(work, text))

    for line, name in enumerate(bodies, 1):
        is_unambiguous = expression == LARGER
        assert list_lines(index, name) == ({("radio.c", line)} if is_unambiguous else set())
        assert [frame.function for frame in index.lookup_address(name).frames] == [name]
    assert is_unambiguous or "overlay the symbols do not identify" in list_problems(index)[0][1]


def test_static_functions_of_one_name_and_size_have_no_lines(work):
    template = """
        __attribute__((noinline)) static int start(int x) {{ return x + {1}; }}
        int {0}_step(int x) {{ return start(x) * x; }}
    """
    sources = {"radio": template.format("radio", 1), "motor": template.format("motor", 2)}
    firmware = link_firmware(work, sources, "-ffunction-sections")
    assert get_symbol_address(firmware, "radio_step") == get_symbol_address(firmware, "motor_step")

    index = build_test_index(firmware)
    assert len(index.where("start")) == 2 and list_lines(index, "start") == set()
    assert list_lines(index, "radio_step") == {("radio.c", 2)}
    assert list_lines(index, "motor_step") == {("motor.c", 2)}
    assert [kind for kind, _ in list_problems(index)] == ["unsupported"] * 2
