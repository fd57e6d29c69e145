"""kallsyms and System.map."""

import gzip
import re
import stat
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cidx
from tests.queries.profiles.perf_files import pack_mmap, pack_perf_data, pack_sample
from tests.support import BuiltIndex, build_test_index, require_tools, run_cidx

TEXT, MODULE, SLIDE = 0xFFFF_FFFF_8100_0000, 0xFFFF_FFFF_C040_0000, 0x1A00_0000
TEXT_SIZE = 0x3000
KERNEL_SYMBOLS = [
    (0, "T _text"),
    (0, "T _stext"),
    (0x100, "T do_read"),
    (0x180, "t copy_page"),
    (TEXT_SIZE, "T _etext"),
    (0x8000, "D jiffies"),
]
MODULE_LINES = f"{MODULE + 0x80:x} t snd_write\t[snd_hda]\n{MODULE:x} t snd_read\t[snd_hda]\n"


def write_table(work, name, start=TEXT, module_lines=""):
    lines = "".join(f"{start + offset:016x} {entry}\n" for offset, entry in KERNEL_SYMBOLS)
    return work.write(name, "0000000000002000 D per_cpu_variable\n" + lines + module_lines)


def get_name(index, address, **options):
    [hit] = index.where(address, **options)
    return f"{hit.symbol}+{hit.symbol_offset:#x}" if isinstance(hit, cidx.Location) else None


def profile_functions(index, work, start, size, module_start, *addresses):
    records = [
        pack_mmap(-1, 0, start, size, start, "[kernel.kallsyms]_text"),
        pack_mmap(-1, 0, module_start, 0x4000, 0, "/lib/modules/6.1/snd-hda.ko.xz"),
        *(pack_sample(1, 1, address) for address in addresses),
    ]
    (work / "perf.data").write_bytes(pack_perf_data(*records))
    profile = index.read_profile(work / "perf.data", pc="exact")
    functions = {group.function for group in index.profile(profile, by="function") if not group.unresolved}
    return functions, [group.reason for group in profile.events[0].unresolved]


def test_addresses_have_names(work):
    index = build_test_index(write_table(work, "kallsyms", module_lines=MODULE_LINES))
    expected = {
        TEXT + 0x17F: "do_read+0x7f",
        TEXT + TEXT_SIZE - 1: f"copy_page+{TEXT_SIZE - 0x181:#x}",
        TEXT + TEXT_SIZE + 1: None,
        TEXT + 0x8000: "jiffies+0x0",
        MODULE + 0x84: "snd_write+0x4",
        MODULE + 0x10000: None,
        0x2000: None,
    }
    assert {address: get_name(index, address) for address in expected} == expected
    assert index.lookup_address("snd_read+4").object == f"{work / 'kallsyms'}(snd_hda)"
    assert index.check() == []


def test_load_address_undoes_randomization(work):
    index = build_test_index(write_table(work, "symbols", module_lines=MODULE_LINES))
    assert get_name(index, TEXT + SLIDE + 0x104, load_address=TEXT + SLIDE) == "do_read+0x4"
    assert "--load-address" in run_cidx("where", hex(TEXT + 0x104), "--db", index.db).stderr


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_saved_variants_are_read(work, encode):
    table = write_table(work, "symbols.txt")
    table.write_bytes(encode(table.read_text()))
    index = build_test_index(table)
    assert get_name(index, TEXT + 0x104) == "do_read+0x4" and index.sql("SELECT * FROM problems") == []


def test_zeroed_addresses_fail_with_the_cause(work):
    table = work.write("kallsyms", "".join(f"{0:016x} {entry}\n" for _, entry in KERNEL_SYMBOLS))
    result = run_cidx("build", table, cwd=work.directory)
    assert (
        result.status == 1 and "every address is zero" in result.stderr and "kptr_restrict" in result.stderr
    )


def test_other_lists_are_not_kernel_tables(work):
    inputs = [
        work.write("program.nm", "0000000000001139 T main"),
        work.write("perf-7.map", "7f0000001000 a hot"),
    ]
    assert build_test_index(*inputs).sql("SELECT DISTINCT kind, format FROM objects") == [("jit", "jit")]


def test_profile_follows_the_kernel_but_not_the_modules_of_another_boot(work):
    index = build_test_index(write_table(work, "kallsyms", module_lines=MODULE_LINES))
    assert profile_functions(index, work, TEXT, TEXT_SIZE, MODULE, TEXT + 0x104, MODULE + 4) == (
        {"do_read", "snd_read"},
        [],
    )
    start, module_start = TEXT + SLIDE, MODULE - 0x1000
    functions, [reason] = profile_functions(
        index, work, start, TEXT_SIZE, module_start, start + 0x184, MODULE + 4
    )
    assert functions == {"copy_page"} and "another boot" in reason


def test_profile_rejects_the_table_of_another_kernel(work):
    index = build_test_index(write_table(work, "System.map"))
    functions, [reason] = profile_functions(index, work, TEXT, TEXT_SIZE + 16, MODULE, TEXT + 0x104)
    assert functions == set() and "another kernel" in reason


def test_live_profile_equals_perf_report(work, monkeypatch):
    require_tools("perf")
    if "0000000000000000 T _stext" in Path("/proc/kallsyms").read_text():  # this user may not see the kernel
        assert "kptr_restrict" in cidx.build("/proc/kallsyms", work / "cidx.db").failed[0].message
        return
    monkeypatch.setenv("HOME", str(work.directory))
    work.run(
        "perf",
        "record",
        "-o",
        "perf.data",
        "-q",
        "-e",
        "cpu-clock:k",
        "dd",
        "if=/dev/zero",
        "of=/dev/null",
        "count=100000",
    )
    report = work.run(
        "perf", "report", "-i", "perf.data", "--stdio", "-q", "-F", "sample,sym", "--dsos=[kernel.kallsyms]"
    )
    assert run_cidx("build", "perf.data", cwd=work.directory).status == 0
    assert stat.S_IMODE((work / "cidx.db").stat().st_mode) == 0o600
    index = BuiltIndex(work / "cidx.db")
    groups = index.profile(index.read_profile(work / "perf.data", pc="exact"), by="function")
    # perf chooses among aliases differently, so functions are compared by address.
    addresses = {}
    for name, address in index.sql("SELECT name, address FROM symbols"):
        addresses[name] = min(address, addresses.get(name, address))
    expected = sorted(
        (addresses[name], int(count)) for count, name in re.findall(r"(\d+) +\[k\] (\S+)", report)
    )
    assert (
        expected
        and sorted((addresses[group.function], group.samples) for group in groups if group.function)
        == expected
    )


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 1 << 63, 1 << 64]),
            st.integers(-9000, 9000),
            st.sampled_from("TtDA"),
            st.sampled_from(["", " [a]", " [b]"]),
        )
    )
)
def test_any_table_keeps_the_invariants(tmp_path_factory, entries):
    lines = [
        f"{(base + offset) % (1 << 64):016x} {letter} f{row}{module}"
        for row, (base, offset, letter, module) in enumerate(entries)
    ]
    db = tmp_path_factory.getbasetemp() / "tables.db"
    assert not cidx.build_bytes(
        "\n".join([f"{TEXT:x} T _stext", *lines]).encode(), f"{hash(tuple(lines))}", db
    ).failed
    assert (
        BuiltIndex(db).sql(
            "SELECT 1 FROM _regions a JOIN _regions b USING (object_id)"
            " WHERE a.size <= 0 OR a.address < b.address AND b.address < a.address + a.size"
        )
        == []
    )
