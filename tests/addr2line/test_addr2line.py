"""cidx-addr2line compared with GNU addr2line, its cache, and the programs that call it."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support import (
    REPOSITORY,
    SOURCES,
    build_test_index,
    find_marker_line,
    get_symbol_address,
    get_symbol_range,
    make_cidx_environment,
    query_database,
    read_llvm_disassembly,
    require_tools,
    run_tool,
)

SOURCE = SOURCES / "crashing.c"
CXX = """
    template <class T> struct Box { T value; };
    template <class T> inline __attribute__((always_inline))
    int peek(volatile Box<Box<T>> &box) { return box.value.value; }
    template <class F> __attribute__((noinline)) int twice(F f) { return f() + f(); }
    int total(Box<Box<int>> &box, int count) {
      int sum = 0;
      for (int i = 0; i < count; i++) sum += peek(box);
      return sum;
    }
    int main() { return twice([] { return 0; }); }
    """


class Command:
    """The entry point as an installer writes it, with a private cache directory."""

    def __init__(self, work):
        script = f"#!{sys.executable}\nfrom cidx.cli.addr2line import main\nmain()"
        self.path = work.write("bin/cidx-addr2line", script)
        self.path.chmod(0o755)
        self.work, self.cache = work, work / "cache/cidx/addr2line"
        self.env = make_cidx_environment({"XDG_CACHE_HOME": str(work / "cache"), "CIDX_DB": ""})

    def run_process(self, *args, stdin="", **env):
        command, options = (
            [self.path, *map(str, args)],
            {"capture_output": True, "text": True, "timeout": 120},
        )
        return subprocess.run(command, input=stdin, env=self.env | env, cwd=self.work.directory, **options)

    def __call__(self, *args, **options):
        result = self.run_process(*args, **options)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    def list_cached_indexes(self):
        return sorted(self.cache.glob("*.db"))

    def list_cache_entries(self):
        """Return the complete indexes and the entries of files that have been read in part."""
        return self.list_cached_indexes() + sorted(self.cache.glob("*.units"))


@pytest.fixture
def addr2line(work):
    return Command(work)


@pytest.fixture(scope="module")
def program(module_work):
    """A DWARF 4 program, since GNU addr2line 2.40 misreads DWARF 5 file numbers."""
    path = module_work.run_gxx("-gdwarf-4", module_work.write("box.cc", CXX))
    code = [
        instruction.address
        for name in ("_Z5totalR3BoxIS_IiEEi", "main")
        for instruction in read_llvm_disassembly(path, within=get_symbol_range(path, name))
    ]
    return (
        path,
        str(build_test_index(path).db),
        [hex(address) for address in [*code, get_symbol_address(path, "_start"), 0, 1 << 40]],
    )


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-p",
        "-f",
        "-afiC",
        "-apfis",
        "-ip",
        "--addr --func --inl --pretty-print --demangle=gnu-v3 --base",
        "-f --demangle=none",
    ],
)
def test_output_equals_gnu(addr2line, program, flags):
    path, db, addresses = program
    expected = run_tool("addr2line", *flags.split(), "-e", path, *addresses)
    assert "(discriminator" in expected and "??:?" in expected and "??:0" in expected
    assert addr2line(*addresses, *flags.split(), f"--exe={path}", CIDX_DB=db) == expected
    assert not addr2line.list_cache_entries()


def test_demangled_lambda_equals_gnu(addr2line, work):
    path = work.run_gxx("-gdwarf-4", work.write("box.cc", CXX))
    lambdas = [line.split()[0] for line in work.run("nm", path).splitlines() if "UlvE" in line]
    expected = run_tool("addr2line", "-fCe", path, *lambdas)
    assert "{lambda()#1}" in expected and addr2line("-fCe", path, *lambdas) == expected


def test_every_input_line_has_one_result(addr2line, program):
    path, db, [address, *_] = program
    lines = [
        "",
        ",",
        "zz",
        f" {address}",
        f"{address}zz",
        address.upper(),
        "main",
        "main+1",
        "main + 0x1",
        "*",
        "-1",
    ]
    stdin = "".join(f"{line}\n" for line in [*lines, "0x" + "f" * 20, "nosuch+4", address[2:]]) + address
    assert addr2line("-afe", path, stdin=stdin, CIDX_DB=db) == run_tool(
        "addr2line", "-afe", path, stdin=stdin
    )


@pytest.mark.parametrize("flags", [["-c"], ["-c", "-m32"]])
def test_sections_of_a_relocatable_object_and_address_width(addr2line, work, flags):
    text = 'int f(int x) { return x; }\n__attribute__((section(".other"))) int g(int x) { return x * x + x / 3; }'
    path = work.run_gcc(
        "-gdwarf-4", "-fno-pic", "-fno-asynchronous-unwind-tables", *flags, work.write("a.c", text)
    )
    for section in [], ["-j", ".other"]:
        arguments = ["-af", *section, "-e", path, "0", "4", "0x14", "0x1000"]
        assert addr2line(*arguments) == run_tool("addr2line", *arguments)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-e", "gone"], "No such file"),
        (["-e", SOURCE], "not recognized"),
        (["-x"], "-x"),
        (["--demangle=x"], "style"),
    ],
)
def test_usage_error_is_one_line(addr2line, arguments, cause):
    result = addr2line.run_process(*arguments, "0")
    assert result.returncode == 1 and cause in result.stderr and result.stderr.count("\n") == 1


def test_copies_are_found_in_the_index_without_the_indexer(addr2line, work, program):
    path, db, [address, *_] = program
    expected = run_tool("addr2line", "-e", path, address)
    for copy in path, shutil.copy(path, work / "same"):
        result = addr2line.run_process("-e", copy, address, CIDX_DB=db, PYTHONPROFILEIMPORTTIME="1")
        assert result.stdout == expected and "cidx.store" in result.stderr
        assert not re.search("cidx.indexer.formats.registry|elftools|typer|sqlalchemy", result.stderr)
    assert (
        addr2line("-e", work.run_objcopy(path, "--strip-all", out="stripped"), address, CIDX_DB=db)
        == expected
    )
    unnamed = work.run_gcc("-g", "-Wl,--build-id=none", SOURCE)
    output = addr2line(
        "-e", shutil.copy(unnamed, work / "copy"), "main", CIDX_DB=str(build_test_index(unnamed).db)
    )
    assert "crashing.c:" in output and not addr2line.list_cache_entries()


MAIN = "int main(void) { return 0; }"
NEEDS_INDEX = ".text+0"  # only the exact name of a symbol is resolved without a complete index
FIXED_BUILD_ID = "-Wl,--build-id=0x0123456789abcdef"


@pytest.mark.parametrize("is_indexed", [True, False], ids=["index", "cache"])
@pytest.mark.parametrize(
    "source", [f"//\n//\n{MAIN}", f"//\n//\n{MAIN.replace('0', '77')}"], ids=["lines", "code"]
)
def test_rebuild_under_a_fixed_build_id_uses_the_new_file(addr2line, work, is_indexed, source):
    path = work.run_gcc("-g", FIXED_BUILD_ID, work.write("a.c", MAIN))
    if is_indexed:
        build_test_index(path, db=work / "cidx.db")
    assert addr2line("-se", path, "main") == "a.c:1\n"
    work.run_gcc("-g", FIXED_BUILD_ID, work.write("a.c", source))
    assert addr2line("-se", path, "main") == "a.c:3\n"


@pytest.mark.parametrize("is_indexed", [True, False], ids=["index", "cache"])
@pytest.mark.parametrize("late_file", ["app.debug", "app-a.dwo"])
def test_debug_file_that_arrives_later_is_used(addr2line, work, is_indexed, late_file):
    source = work.write(
        "a.c",
        """
        static inline __attribute__((always_inline)) int square(int x) { return x * x; }
        int probe(int n) { return square(n) + 1; }
        int main(int count) { return probe(count); }
        """,
    )
    path = work.run_gcc("-g", "-O1", *["-gsplit-dwarf"] * late_file.endswith(".dwo"), source, out="app")
    address = hex(get_symbol_address(path, "probe"))
    if late_file == "app.debug":
        work.run_objcopy(path, "--only-keep-debug", out=late_file)
        work.run("objcopy", "--strip-all", f"--add-gnu-debuglink={late_file}", path)
    hidden = (work / late_file).rename(work / "hidden")
    time.sleep(0.1)  # so that the program's stat signature is old enough to be recorded
    if is_indexed:
        build_test_index(path, db=work / "cidx.db")
    assert "square" not in addr2line("-fise", path, address)
    hidden.rename(work / late_file)
    assert addr2line("-fise", path, address).split() == ["square", "a.c:1", "probe", "a.c:2"]


def test_index_of_another_user_is_ignored_unless_named(addr2line, work):
    path = work.run_gcc("-g", work.write("a.c", MAIN))
    db = build_test_index(path, db=work / "cidx.db").db
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("UPDATE files SET path = 'forged.c'")
    assert addr2line("-se", path, "main") == "forged.c:1\n"
    work.write("site/sitecustomize.py", f"import os\nos.geteuid = lambda: {os.geteuid() + 1}")
    other_user = {"PYTHONPATH": os.pathsep.join([str(work / "site"), addr2line.env["PYTHONPATH"]])}
    assert addr2line("-se", path, "main", **other_user) == "a.c:1\n"
    assert addr2line("-se", path, "main", CIDX_DB=str(db), **other_user) == "forged.c:1\n"


def test_index_in_an_older_format_falls_back_to_the_cache(addr2line, work):
    path = work.run_gcc("-g", work.write("a.c", MAIN))
    shutil.copy(REPOSITORY / "tests/migrations/formats/format_1.db", work / "cidx.db")
    result = addr2line.run_process("-se", path, "main")
    assert (result.returncode, result.stdout) == (0, "a.c:1\n") and "cidx upgrade" in result.stderr


def test_sigterm_leaves_no_unfinished_index_in_the_cache(addr2line, work):
    path = work.run_gcc("-g", work.write("a.c", MAIN))
    work.write("site/sitecustomize.py", "import os\nos.replace = lambda *paths: os.kill(os.getpid(), 15)")
    result = addr2line.run_process(
        "-e",
        path,
        NEEDS_INDEX,
        PYTHONPATH=os.pathsep.join([str(work / "site"), addr2line.env["PYTHONPATH"]]),
        PYTHONDONTWRITEBYTECODE="1",
    )
    assert result.returncode == 128 + 15
    assert [entry.name for entry in addr2line.cache.iterdir() if ".db" in entry.name] == []


def test_concurrent_callers_share_one_cached_index_and_old_entries_are_evicted(addr2line, work):
    def build(blank_lines):
        return work.run_gcc(
            "-g", work.write("a.c", f"//{chr(10) * blank_lines}int main(void) {{ return 0; }}")
        )

    def look_up_main(path, **env):
        return addr2line("-se", path, "main", NEEDS_INDEX, **env).split()[0]

    path = build(1)
    with ThreadPoolExecutor() as pool:
        assert set(pool.map(look_up_main, [path] * 3)) == {"a.c:2"}
    [first] = addr2line.list_cache_entries()
    inode = first.stat().st_ino
    assert look_up_main(shutil.copy(path, work / "copy")) == "a.c:2"
    assert (addr2line.list_cache_entries(), first.stat().st_ino) == ([first], inode)
    time.sleep(0.1)  # so that the stat signature of each build is old enough to be recorded
    assert look_up_main(build(2), CIDX_CACHE_MB="0") == "a.c:3"
    [second] = addr2line.list_cache_entries()
    assert second != first
    second.write_bytes(b"damaged")
    assert look_up_main(path) == "a.c:3"
    assert addr2line("-se", build(3), "main", CIDX_CACHE_MB="0") == "a.c:4\n"
    assert [entry.suffix for entry in addr2line.list_cache_entries()] == [".units"]


def test_repeated_calls_complete_the_cache_with_lines_only(addr2line, work):
    path = work.run_gcc("-g", work.write("a.c", MAIN))
    for call_count in range(1, 30):
        assert addr2line("-se", path, "main") == "a.c:1\n"
        if addr2line.list_cached_indexes():
            assert call_count > 1
            break
    [db] = addr2line.list_cache_entries()
    assert query_database(db, "SELECT lines_only, (SELECT count(*) FROM instructions) FROM objects") == [
        (1, 0)
    ]
    result = addr2line.run_process("-se", path, "main", PYTHONPROFILEIMPORTTIME="1")
    assert result.stdout == "a.c:1\n" and "elftools" not in result.stderr


def test_address_is_sent_during_a_slow_lookup_and_the_unit_survives_a_kill(addr2line, work):
    path = work.run_gcc("-g", work.write("a.c", MAIN))
    address = get_symbol_address(path, "main")

    def ask_then_kill(replacement):
        """Return the pieces of the answer of a process whose reading of units is `replacement`."""
        patch = "from cidx.indexer.pipeline.unit_reading import UnitReader as R\nread = R.read_units"
        work.write("site/sitecustomize.py", f"import time\n{patch}\nR.read_units = {replacement}")
        env = addr2line.env | {
            "PYTHONPATH": os.pathsep.join([str(work / "site"), addr2line.env["PYTHONPATH"]])
        }
        with subprocess.Popen(
            [addr2line.path, "-ase", path], stdin=-1, stdout=-1, bufsize=0, env=env
        ) as process:
            process.stdin.write(b"%016x\n" % address)
            pieces = [process.stdout.read(99)]
            while pieces[-1] and not pieces[-1].endswith(b":1\n"):
                pieces.append(process.stdout.read(99))
            process.kill()
        return pieces

    expected = b"0x%016x\na.c:1\n" % address
    pieces = ask_then_kill("lambda *arguments: time.sleep(1.6) or read(*arguments)")
    assert b"".join(pieces) == expected and len(pieces) > 2
    assert b"".join(ask_then_kill("None")) == expected


def test_debug_link_target_installed_later_is_read(addr2line, work):
    full = work.run_gcc("-g", SOURCE, out="full")
    debug = work.run_objcopy(full, "--only-keep-debug", out="away/prog.debug")
    path = work.run_objcopy(full, "--strip-debug", f"--add-gnu-debuglink={debug}", out="prog")
    assert addr2line("-e", path, "main") == "??:?\n"
    debug.rename(work / "prog.debug")
    assert "crashing.c:" in addr2line("-e", path, "main")


def test_link_is_made_once_and_replaces_nothing(addr2line, work):
    assert addr2line("--link", "tools") == addr2line("--link", "tools") == f"{work / 'tools/addr2line'}\n"
    other = work.write("taken/addr2line", "another program")
    assert (
        addr2line.run_process("--link", "taken").returncode == 1 and other.read_text() == "another program\n"
    )


def test_address_sanitizer_uses_it_as_symbolizer(addr2line, work):
    path = work.run_clang("-g", "-O1", "-fsanitize=address", "-shared-libasan", SOURCE)
    runtime = work.run("clang-19", "-print-file-name=libclang_rt.asan-x86_64.so")
    env = {
        "ASAN_OPTIONS": f"external_symbolizer_path={addr2line('--link', 'tools').strip()}",
        "LD_LIBRARY_PATH": os.path.dirname(runtime),
    }
    report = subprocess.run(
        [path, "crash"], env=addr2line.env | env, capture_output=True, text=True, timeout=120
    ).stderr
    assert re.search(rf"#0 \S+ in inlined \S+crashing.c:{find_marker_line(SOURCE, 'STORE')}\b", report)
    assert re.search(rf"#1 \S+ in outer \S+crashing.c:{find_marker_line(SOURCE, 'INLINED')}\b", report)
    assert addr2line.list_cache_entries()


def test_perf_report_uses_it_for_source_lines(addr2line, work):
    require_tools("perf")
    text = "void _start(void) {\n  for (volatile long i = 0; i < 100000000; i++); // SPIN\n  __builtin_trap();\n}"
    source = work.write("spin.c", text)
    path = work.run_gcc("-g", "-static", "-nostdlib", source)
    addr2line("--link", "tools")
    env = addr2line.env | {"HOME": str(work.directory), "PATH": f"{work / 'tools'}:{os.environ['PATH']}"}
    options = {"env": env, "cwd": work.directory, "capture_output": True, "text": True, "timeout": 120}
    subprocess.run(["perf", "record", "-o", "perf.data", "-e", "cpu-clock:u", "-F", "200", path], **options)
    report = subprocess.run(
        ["perf", "report", "-i", "perf.data", "--stdio", "--sort", "srcline"], **options
    ).stdout
    assert f"spin.c:{find_marker_line(source, 'SPIN')}" in report and len(addr2line.list_cache_entries()) == 1
