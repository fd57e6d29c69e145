"""Dynamic entries, imports, exports, relocations and strings, against readelf."""

import re

import pytest

from tests.support import build_test_index, find_elf_section, read_elf_sections, run_tool

PROVIDER = """
    int counter = 1;
    __thread int per_thread;
    int old_fetch(void) { return 1; }
    int new_fetch(void) { return 2; }
    __asm__(".symver old_fetch, fetch@V1");
    __asm__(".symver new_fetch, fetch@@V2");
    __attribute__((weak)) int spare(void) { return per_thread; }
    __attribute__((visibility("hidden"))) int concealed(void) { return 3; }
"""
CONSUMER = """
    extern int counter, fetch(void), optional(void) __attribute__((weak));
    static int own[4];
    int *pointers[] = {&counter + 1, own, own + 2};
    const char *word(int n) { return n == 1 ? "a plain string" : n == 2 ? "na\\u00efve\\ttext\\n" : "abc"; }
    char scribble[] = "writable text";
    int use(void) { return fetch() + counter + (optional ? optional() : 0); }
"""
TARGETS = [
    "x86_64-linux-gnu",
    "i386-linux-gnu",
    "aarch64-linux-gnu",
    "armv7-linux-gnueabihf",
    "riscv64-linux-gnu",
    "powerpc64-linux-gnu",
    "s390x-linux-gnu",
]


@pytest.fixture(scope="module", params=["gcc", *TARGETS])
def built(request, module_work):
    """A versioned library, a library that links to it, and the second library's object file."""
    work, target = module_work, request.param

    def compile(*args, out):
        flags, out = ["-O1", "-fPIC", *args], f"{target}/{out}"
        return (
            work.run_gcc(*flags, out=out) if target == "gcc" else work.cross_compile(target, *flags, out=out)
        )

    script = work.write(
        "versions", "V1 { global: counter; per_thread; fetch; local: *; }; V2 { fetch; spare; } V1;"
    )
    link_flags = f"-Wl,--version-script={script},-soname,libgive.so.1"
    provider = compile("-shared", link_flags, work.write("give.c", PROVIDER), out="libgive.so")
    object_file = compile("-c", work.write("take.c", CONSUMER), out="take.o")
    consumer = compile(
        "-shared", "-Wl,--enable-new-dtags,-rpath,$ORIGIN/lib", object_file, provider, out="libtake.so"
    )
    return {path.name: (path, build_test_index(path)) for path in (provider, consumer, object_file)}


def test_dynamic_entries(built):
    path, index = built["libtake.so"]
    expected = re.findall(r"^ 0x0*(\w+) \((\w+)\) +(.*)$", run_tool("readelf", "-dW", path), re.M)[:-1]
    rows = index.sql("SELECT tag, value, text FROM dynamic_entries ORDER BY ordinal")
    for (tag, value, text), (number, name, expected_text) in zip(rows, expected, strict=True):
        is_processor_specific = 0x70000000 <= int(number, 16) < 0x7FFFFFFD
        assert tag == (f"0x{number}" if is_processor_specific else name)
        if text:
            assert expected_text.endswith(f"[{text}]")
        elif re.match(r"\d", expected_text):
            assert value == int(expected_text.split()[0], 0)
    assert ("RUNPATH", "$ORIGIN/lib") in [(tag, text) for tag, _, text in rows]
    assert index.query_column("SELECT name FROM needed_libraries")[0] == "libgive.so.1"


def test_exports_have_their_versions(built):
    _, index = built["libgive.so"]
    assert index.sql(
        "SELECT name, version, is_default, kind, binding FROM exports WHERE kind != 'absolute' ORDER BY 1, 2"
    ) == [
        ("counter", "V1", 1, "object", "global"),
        ("fetch", "V1", 0, "function", "global"),
        ("fetch", "V2", 1, "function", "global"),
        ("per_thread", "V1", 1, "tls", "global"),
        ("spare", "V2", 1, "function", "weak"),
    ]


@pytest.mark.parametrize(("name", "table"), [("libtake.so", "--dyn-syms"), ("take.o", "--syms")])
def test_imports(built, name, table):
    path, index = built[name]
    expected = re.findall(r" (GLOBAL|WEAK) .* UND ([^@\s]+)@?(\S*)", run_tool("readelf", table, "-W", path))
    assert len(expected) >= 3
    rows = index.sql("SELECT upper(binding), name, coalesce(version, '') FROM imports")
    assert sorted(rows) == sorted(expected)
    library = index.query_value("SELECT library FROM imports WHERE name = 'fetch'")
    assert library == ("libgive.so.1" if name == "libtake.so" else None)


@pytest.mark.parametrize("name", ["libgive.so", "libtake.so", "take.o"])
def test_relocations(built, name):
    path, index = built[name]
    bases = dict(index.sql("SELECT name, address FROM sections"))
    expected = []
    for table in run_tool("llvm-readelf-19", "-rW", path).split("Relocation section '")[1:]:
        base = bases[re.match(r"\.rela?(.*?)'", table)[1]] if name == "take.o" else 0
        for place, kind, rest in re.findall(r"^([0-9a-f]{8,}) +\w+ +(R_\w+) *(.*)$", table, re.M):
            symbol = re.match(r"\w+ +([^@\s]+)", rest)
            addend = (
                re.search(r"(?:^|([+-]) )([0-9a-f]+)$", rest.strip()) if table.startswith(".rela") else None
            )
            addend = addend and int((addend[1] or "") + addend[2], 16)
            expected.append((base + int(place, 16), kind, symbol and symbol[1], addend))
    assert expected
    assert (
        index.sql("SELECT address, type, rtrim(symbol), addend FROM relocations ORDER BY ordinal") == expected
    )


def test_packed_relative_relocations(work):
    source = work.write("a.c", f"static int own; int *pointers[] = {{{'&own, ' * 100} 0, &own}};")
    path = work.run_gcc("-shared", "-nostdlib", "-Wl,-z,pack-relative-relocs", source)
    start = find_elf_section(path, ".data").address
    assert find_elf_section(path, ".relr.dyn")
    rows = build_test_index(path).sql("SELECT address, type FROM relocations")
    assert rows == [(start + 8 * slot_index, "R_X86_64_RELATIVE") for slot_index in [*range(100), 101]]


def test_strings_are_the_read_only_text(built):
    path, index = built["libtake.so"]
    rodata = next(section for section in read_elf_sections(path) if section.name == ".rodata")
    data = path.read_bytes()
    assert dict(index.sql("SELECT text, address FROM strings")) == {
        text: data.index(text.encode()) - rodata.file_offset + rodata.address
        for text in ("a plain string", "naïve\ttext\n")
    }
