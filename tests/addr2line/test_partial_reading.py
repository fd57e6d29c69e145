"""Answers from single DWARF units equal those of a full index."""

import shutil

import pytest

from cidx.addr2line.engine import open_file
from cidx.addr2line.index_symbolizer import IndexSymbolizer
from cidx.queries.base.session import Session
from tests.support import build_test_index, get_symbol_address, read_llvm_frames
from tests.support.libraries import execute_script

HEADER = """
    inline __attribute__((always_inline)) int square(int x) { return x * x; }
    inline __attribute__((noinline)) int shared(int x) { return square(x) + 7; }
    template <class T> struct Box {
      T value;
      __attribute__((always_inline)) T doubled() const { return value + value; }
    };
    int first(int), second(int), third(int), first_twin(int), second_twin(int);
    """
UNITS = {
    "first.cc": """
        static __attribute__((noinline)) int local(int x) { return square(x) ^ 5; }
        int table[16] = {1};
        int first(int n) { return shared(n) + local(n) + Box<int>{n}.doubled() + table[n & 15]; }
        int first_twin(int n) { return n * 77 + 3; }
        int unused(int n) { return square(n) / 3; }
        """,
    "second.cc": """
        int second(int n) {
          if (n == 12345) __builtin_abort();
          int sum = 0;
          for (int i = 0; i < n; i++) sum += Box<long>{i}.doubled() + shared(i);
          return sum + square(n);
        }
        int second_twin(int n) { return n * 77 + 3; }
        """,
    "third.cc": """
        __attribute__((noinline)) int third(int n) { return Box<int>{n}.doubled() - square(n) + shared(n); }
        int main(int n, char **) { return first(n) + second(n) + third(n) + first_twin(n) + second_twin(n); }
        """,
}
FOLDING = ["-Wl,--icf=all", "-Wl,--gc-sections"]


def compile_units(work, compilers, *flags):
    """Compile each of UNITS with the command at its index in `compilers`."""
    work.write("units.h", HEADER)
    sources = [work.write(name, f'#include "units.h"\n{text}') for name, text in UNITS.items()]
    return [
        work.compile(*compiler.split(), "-O2", "-fPIC", "-c", *flags, source, out=f"{source.stem}.o")
        for compiler, source in zip(compilers, sources, strict=True)
    ]


@pytest.fixture(scope="module")
def objects(module_work):
    return compile_units(module_work, ["g++"] * 3, "-g", "-ffunction-sections")


@pytest.fixture
def cache(work, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(work / "cache"))
    monkeypatch.setenv("CIDX_DB", str(work / "none.db"))
    monkeypatch.setattr("cidx.addr2line.partial_cache._BUILD_START_SECONDS", 1e6)
    monkeypatch.setattr("cidx.core.file_stamps._FINE_TICK_NS", -1)  # so that a new file is cached
    return work / "cache/cidx/addr2line"


def open_symbolizer(path):
    return open_file(str(path), pytest.fail)


def list_entry_suffixes(cache):
    return {entry.suffix for entry in cache.glob("[!.]*") if not entry.is_symlink()}


def assert_equals_full_index(path, cache, *, is_partial=True):
    """Compare every byte of code and data: one address at a time with an empty cache, then from the cache."""
    index = build_test_index(path)
    regions = index.sql("SELECT address, size FROM _regions WHERE section IS NOT NULL ORDER BY address")
    addresses = [address for start, size in regions for address in range(start, start + min(size, 2000))]
    full = IndexSymbolizer(Session(str(index.db), None, set()), 1)
    expected = dict(zip(addresses, full.find_frames(addresses), strict=True))
    # An address without a line makes the line tables decide, so those with one come first.
    with_lines = [address for address, frames in expected.items() if frames and frames[0].line]
    symbolizer = open_symbolizer(path)
    for address in reversed(with_lines):
        assert symbolizer.find_frames([address]) == [expected[address]], hex(address)
    for symbolizer in open_symbolizer(path), open_symbolizer(path):
        assert symbolizer.find_frames(addresses) == list(expected.values())
        assert symbolizer.find_symbols(addresses) == full.find_symbols(addresses)
    assert symbolizer.list_sections() == full.list_sections()
    assert list_entry_suffixes(cache) == {".units" if is_partial else ".db"}
    return expected


def list_names(expected):
    return {frame.demangled_name for frames in expected.values() for frame in frames}


@pytest.mark.parametrize(
    "flags",
    [
        ["-Wl,--gc-sections"],
        ["-gz=zlib"],
        ["-fuse-ld=gold", *FOLDING],
        ["-fuse-ld=mold", *FOLDING],
        ["-r", "-nostdlib"],
    ],
    ids=["ld", "zlib", "gold-folded", "mold-folded", "relocatable"],
)
def test_linked_gcc_units(work, objects, cache, flags):
    expected = assert_equals_full_index(work.run_gxx(*objects, *flags), cache)
    assert {"local(int)", "Box<int>::doubled() const", "shared(int)", "square(int)"} <= list_names(expected)


@pytest.mark.parametrize(
    ("compilers", "link_flags"),
    [
        (["clang++-19 -g"] * 3, ["--ld-path=ld.lld-19", *FOLDING]),
        (["clang++-19 -gdwarf-4", "g++ -g", "clang++-19 -g"], []),
        (["g++ -g0", "clang++-19 -g", "g++ -g"], ["--ld-path=ld.lld-19", *FOLDING]),
        (["g++ -g -gsplit-dwarf", "g++ -gdwarf-4 -gsplit-dwarf", "clang++-19 -g -gsplit-dwarf"], []),
        (["g++ -g0"] * 3, []),
    ],
    ids=["no-aranges", "some-aranges", "folded-into-code-without-lines", "split", "symbols-only"],
)
def test_units_of_several_producers(work, cache, compilers, link_flags):
    path = work.run_clangxx(*compile_units(work, compilers, "-ffunction-sections"), *link_flags)
    names = list_names(assert_equals_full_index(path, cache))
    assert "third(int)" in names and ("square(int)" in names) == (compilers[1] != "g++ -g0")


@pytest.mark.parametrize("change", ["dwz", "dwz -m", "zstd", "debug file", "no aranges", "damaged aranges"])
def test_rewritten_debug_information(work, objects, cache, change):
    path = work.run_gxx(*objects)
    if change.startswith("dwz"):
        work.run(
            "dwz", *(["-m", "common", shutil.copy(path, work / "other")] if change == "dwz -m" else []), path
        )
    elif change == "debug file":
        work.run_objcopy(path, "--only-keep-debug", "--compress-debug-sections", out="a.debug")
        work.run("objcopy", "--strip-all", "--add-gnu-debuglink=a.debug", path)
    else:
        options = {
            "zstd": "--compress-debug-sections=zstd",
            "no aranges": "--remove-section=.debug_aranges",
            "damaged aranges": f"--update-section=.debug_aranges={work.write('noise', 'noise' * 9)}",
        }
        work.run("objcopy", options[change], path)
    expected = assert_equals_full_index(path, cache, is_partial=change != "damaged aranges")
    assert {"local(int)", "square(int)"} <= list_names(expected)


def test_units_that_refer_to_one_another_after_lto(work, cache):
    flags = ["-g", "-flto", "-flto-partition=max", "-fno-inline-functions"]
    path = work.run_gxx(*compile_units(work, ["g++"] * 3, *flags), "-O2", "-shared", *flags)
    expected = assert_equals_full_index(path, cache)
    addresses = [address for address, frames in expected.items() if len(frames) > 1]
    inlined = [expected[address][0].demangled_name for address in addresses]
    assert "square(int)" in inlined
    assert inlined == [frames[0][0] for frames in read_llvm_frames(path, addresses).values()]


def test_code_at_address_zero_is_indexed_whole(work, objects, cache):
    flags = ["-nostdlib", "-static", "-Wl,-Ttext=0,-e,main,--gc-sections,--unresolved-symbols=ignore-all"]
    assert_equals_full_index(work.run_gxx(*objects, *flags), cache, is_partial=False)


def test_only_the_unit_of_the_address_is_read_and_it_is_kept(work, objects, cache, monkeypatch):
    path = work.run_gxx(*objects)
    first, third = (get_symbol_address(path, name) for name in ("_Z5firsti", "_Z5thirdi"))
    [frames] = open_symbolizer(path).find_frames([third])
    assert frames[-1].file.endswith("third.cc")
    monkeypatch.setattr(
        "cidx.indexer.pipeline.unit_reading.UnitReader.read_units", lambda *_: pytest.fail("read")
    )
    assert open_symbolizer(path).find_frames([third]) == [frames]
    with pytest.raises(pytest.fail.Exception, match="read"):
        open_symbolizer(path).find_frames([first])


@pytest.mark.parametrize("has_aranges", [True, False])
@pytest.mark.parametrize(
    ("names", "suffix"), [(["_Z5thirdi"], ".units"), (["_Z5firsti", "_Z6secondi"], ".db")]
)
def test_batch_that_needs_most_units_completes_the_cache(
    work, objects, cache, monkeypatch, has_aranges, names, suffix
):
    monkeypatch.setattr("cidx.addr2line.partial_cache._BUILD_SECONDS_PER_UNIT_BYTE", 1e9)
    path = work.run_objcopy(work.run_gxx(*objects), *["-R.debug_aranges"] * (not has_aranges), out="app")
    addresses = sorted(get_symbol_address(path, name) + offset for name in names for offset in range(16))
    symbolizer = open_symbolizer(path)
    symbolizer.prepare_batch(addresses)
    assert symbolizer.find_frames(addresses[:1])[0][-1].linkage_name in names
    assert list_entry_suffixes(cache) == {suffix}


@pytest.mark.parametrize(
    ("target", "flags", "is_partial"),
    [
        ("wasm32", ["-Wl,--no-entry,--export-all,--allow-undefined"], False),
        ("x86_64-pc-windows-gnu", ["-Wl,-e,run"], True),
        ("x86_64-pc-windows-msvc", ["-gcodeview", "-Wl,/entry:run,/subsystem:console"], False),
        ("arm64-apple-macos12", ["-c"], True),
    ],
)
def test_other_formats(work, cache, target, flags, is_partial):
    source = work.write("a.cc", HEADER + 'extern "C" int run(int n) { return square(n) / shared(n); }')
    path = work.run_clangxx(
        f"--target={target}", "-g", "-O1", "-nostdlib", "-fuse-ld=lld", *flags, source, out="a.exe"
    )
    expected = assert_equals_full_index(path, cache, is_partial=is_partial)
    assert any(len(frames) == 2 for frames in expected.values())


@pytest.mark.parametrize("part", ["header", "value"])
def test_damaged_cache_entry_is_read_again(work, objects, cache, part):
    path = work.run_gxx(*objects)
    addresses = sorted(get_symbol_address(path, name) for name in ("_Z5firsti", "_Z6secondi", "_Z5thirdi"))
    expected = open_symbolizer(path).find_frames(addresses)
    [entry] = cache.glob("*.units")
    if part == "header":
        entry.write_bytes(b"damaged" * 100)
    else:
        execute_script(
            entry, "UPDATE parts SET value = CAST(substr(value, 1, 9) || substr(value, 11) AS BLOB)"
        )
    assert open_symbolizer(path).find_frames(addresses) == expected


def test_file_that_is_replaced_while_open_keeps_its_answers(work, objects, cache):
    path = work.run_gxx(*objects)
    address, symbolizer = get_symbol_address(path, "_Z5thirdi"), open_symbolizer(path)
    work.run_gxx(*reversed(objects), out="new").rename(path)
    assert symbolizer.find_frames([address])[0][-1].demangled_name == "third(int)"
