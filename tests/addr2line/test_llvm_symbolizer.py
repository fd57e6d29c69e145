"""llvm-symbolizer-cidx compared with llvm-symbolizer, and the programs that call it."""

import json
import re
import select
import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cidx.addr2line.llvm.names import derive_short_name
from cidx.addr2line.llvm.requests import ModuleName, parse_request
from cidx.queries.logs import markup
from tests.support import (
    SOURCES,
    ProcessResult,
    build_test_index,
    find_marker_line,
    get_symbol_address,
    get_symbol_range,
    make_cidx_environment,
    read_llvm_disassembly,
    run_tool,
)
from tests.support.debuginfod import read_build_id, serve_directory

CXX = """
    namespace geo {
    long table[4] = {1};
    template <class T> inline __attribute__((always_inline)) T square(volatile T &value) {
      return value * value;
    }
    struct Shape {
      __attribute__((always_inline)) int area(volatile int &side) { return square(side) + 1; }
    };
    }
    int total(geo::Shape shape, volatile int &side) {
      int sum = 0;
      for (int index = 0; index < side; index++) sum += shape.area(side);
      return sum;
    }
    int main() { return 0; }
    """
TOTAL = "_Z5totalN3geo5ShapeERVi"
RUST = """
    #![no_std]
    pub struct Counter<T>(T);
    impl<T: Copy> Counter<T> { #[inline(always)] fn get(&self) -> T { self.0 } }
    #[no_mangle] pub fn scale(counter: &Counter<u32>) -> u32 { counter.get().wrapping_mul(3) }
    """
SANITIZED = SOURCES / "sanitized.c"


class Command:
    """The entry point as an installer writes it, with a private cache directory."""

    def __init__(self, work):
        script = f"#!{sys.executable}\nfrom cidx.cli.llvm_symbolizer import main\nmain()"
        self.path, self.work = work.write("bin/llvm-symbolizer-cidx", script), work
        self.path.chmod(0o755)
        self.env = make_cidx_environment({"XDG_CACHE_HOME": str(work / "cache"), "CIDX_DB": ""})

    def run_process(self, *args, program=None, stdin="", **env):
        result = subprocess.run(
            [program or self.path, *map(str, args)],
            input=stdin.encode(),
            env=self.env | env,
            cwd=self.work.directory,
            capture_output=True,
            timeout=120,
        )
        return ProcessResult(result.returncode, result.stdout.decode(), result.stderr.decode())

    def assert_equals_llvm(self, *args, stdin="", **env):
        """Return the output, which must be llvm-symbolizer's."""
        expected = self.run_process(
            *args, program="llvm-symbolizer-19", stdin=stdin, DEBUGINFOD_URLS="", **env
        )
        assert self.run_process(*args, stdin=stdin, **env)[:2] == expected[:2]
        return expected.stdout


@pytest.fixture(scope="module")
def symbolizer(module_work):
    return Command(module_work)


@pytest.fixture(scope="module")
def program(module_work):
    module_work.write("src/shape.cc", CXX)
    return module_work.run_clangxx("-O1", "-g", "-Wl,--build-id", "src/shape.cc", out="shape")


@pytest.fixture(scope="module")
def index_path(program):
    return str(build_test_index(program).db)


def list_code_requests(path, name):
    instructions = read_llvm_disassembly(path, within=get_symbol_range(path, name))
    return "".join(f"{instruction.address:#x}\n" for instruction in instructions)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-aps",
        "--no-inlines --no-demangle",
        "--functions=none -p --print-address",
        "-f=short",
        "--output-style=GNU -a",
        "--output-style GNU --inlining=false -p",
        "--print-source-context-lines=3",
        "--verbose --relativenames",
        "--verbose --output-style=GNU -p",
        "--output-style=JSON --inlining -demangle=false",
        "--output-style=JSON -ps --no-inlines --print-source-context-lines=2",
        "--adjust-vma=0xffffffffffffffff -a",
    ],
)
def test_output_equals_llvm(symbolizer, program, index_path, flags):
    requests = list_code_requests(program, TOTAL) + f"{get_symbol_address(program, '_start') + 4}\n4\n"
    requests += "FRAME 0x4\nDATA 0x4\n\n1x\nmissing\n" + (
        f"CODE {TOTAL}+2\n" if "adjust" not in flags else ""
    )
    output = symbolizer.assert_equals_llvm(*flags.split(), "-e", program, stdin=requests, CIDX_DB=index_path)
    assert "shape.cc" in output


@pytest.mark.parametrize("language", ["c", "c++", "rust"])
def test_output_from_the_cache_equals_llvm(symbolizer, module_work, language):
    if language == "c":
        path, name = module_work.run_gcc("-O2", "-g", SOURCES / "crashing.c", out="crashing"), "outer"
    elif language == "c++":
        path, name = (
            module_work.run_gxx("-O2", "-g", "-c", module_work.write("box.cc", CXX), out="box.o"),
            TOTAL,
        )
    else:
        source = module_work.write("counter.rs", RUST)
        path, name = (
            module_work.run_rustc("-O", "-g", "--crate-type=lib", "--emit=obj", source, out="c.o"),
            "scale",
        )
    for style in ("LLVM", "GNU"):
        requests = list_code_requests(path, name)
        output = symbolizer.assert_equals_llvm(f"--output-style={style}", "-pe", path, stdin=requests)
        assert "(inlined by)" in output


def compile_for_format(work, format):
    """Return the module's name, its options, and an address in `total` as llvm-symbolizer counts it."""
    source = work.write("shape.cc", CXX)
    if format == "macho":
        for arch in ("arm64", "x86_64"):
            work.run_clang(f"--target={arch}-apple-macos12", "-O1", "-g", "-c", source, out=f"{arch}.o")
            platform = ["-arch", arch, "-platform_version", "macos", "12", "12"]
            work.run("dsymutil-19", work.compile("ld64.lld-19", *platform, f"{arch}.o", out=arch))
        dwarf_files = [f"{arch}.dSYM/Contents/Resources/DWARF/{arch}" for arch in ("arm64", "x86_64")]
        work.run("llvm-lipo-19", "-create", "arm64", "x86_64", "-output", "shape")
        dsym_file = work.write("shape.dSYM/Contents/Resources/DWARF/shape", "")
        work.run("llvm-lipo-19", "-create", *dwarf_files, "-output", dsym_file)
        symbols = work.run("llvm-nm-19", "arm64")
        return (
            f"{work / 'shape'}:arm64",
            ["--default-arch=x86_64"],
            int(re.search(rf"(\w+) T _{TOTAL}", symbols)[1], 16),
        )
    if format == "pe":
        work.run_clang(
            "--target=x86_64-pc-windows-msvc", "-O1", "-g", "-gcodeview", "-c", source, out="shape.obj"
        )
        work.run("lld-link-19", "/debug", "/entry:main", "/subsystem:console", "/nodefaultlib", "shape.obj")
        return work / "shape.exe", ["--relative-address"], 0x1004
    work.run_clang("--target=wasm32", "-O1", "-g", "-c", source, out="shape.o")
    return work.compile("wasm-ld-19", "--no-entry", f"--export={TOTAL}", "shape.o", out="shape.wasm"), [], 8


@pytest.mark.parametrize("format", ["macho", "pe", "wasm"])
def test_other_formats_equal_llvm(symbolizer, work, format):
    module, flags, start = compile_for_format(work, format)
    requests = "".join(f"{module} {address:#x}\n" for address in range(start, start + 36, 4))
    assert "(inlined by) total" in symbolizer.assert_equals_llvm("-p", *flags, stdin=requests)


@pytest.mark.parametrize("flags", [["-O0"], ["-O1", "-flto"], ["-O1", "-gdwarf-4"]])
def test_functions_of_one_name_have_their_own_declarations(symbolizer, work, flags):
    """After LTO, a function is declared in another unit than the one that has its code."""
    for index, name in enumerate(["first", "second", "third"]):
        helper = f"static __attribute__((always_inline)) inline int helper(volatile int *x) {{ return *x + {index}; }}"
        work.write(
            f"src/{name}.c", "/**/\n" * index + f"{helper}\nint {name}(int *x) {{ return helper(x); }}"
        )
    path = work.run_gcc("-g", "-shared", "-fPIC", *flags, "src/first.c", "src/second.c", "src/third.c")
    requests = "".join(list_code_requests(path, name) for name in ("first", "second", "third"))
    arguments = ["--verbose", "--output-style=GNU", "--relativenames", "-e", path]
    for index_path in ("", str(build_test_index(path).db)):
        output = symbolizer.assert_equals_llvm(*arguments, stdin=requests, CIDX_DB=index_path)
        assert "Function start filename: src/second.c\n  Function start line: 2\n" in output


@pytest.mark.parametrize("flags", ["", "--output-style=GNU -ap"])
def test_requests_name_their_modules_as_in_llvm(symbolizer, program, module_work, flags):
    address, build_id = get_symbol_address(program, "main"), read_build_id(program)
    shutil.copy(program, module_work / "with space")
    debug_path = module_work.write(f"debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug", "")
    shutil.copy(program, debug_path)
    modules = ["shape", '"with space"', "'shape:x86_64'", "FILE:shape", f"BUILDID:{build_id}"]
    unreadable_modules = ["missing", "missing", ".", "src/shape.cc", "BUILDID:ab", "BUILDID:x", "'shape"]
    requests = "".join(f"CODE {module} {address:#x}\r\n" for module in modules + unreadable_modules)
    requests += "shape\nDATA missing 1\nFRAME missing 1\nFILE:FILE:shape 1"
    output = symbolizer.assert_equals_llvm(*flags.split(), "--debug-file-directory=debug", stdin=requests)
    assert output.count("shape.cc:15") == len(modules)


def test_json_errors_and_data_equal_llvm(symbolizer, program):
    table = get_symbol_address(program, "_ZN3geo5tableE")
    requests = [
        f"DATA shape {table + 9}",
        "FRAME shape 1",
        "shape 1",
        "missing 1",
        "missing 2",
        "shape unknown",
    ]
    assert "geo::table" in symbolizer.assert_equals_llvm("--output-style=JSON", stdin="\n".join(requests))
    symbolizer.assert_equals_llvm("--output-style=JSON", "-p", *requests)
    symbolizer.assert_equals_llvm("--output-style=JSON", "--obj=missing", "1")


def test_data_has_the_name_and_extent_of_its_symbol(symbolizer, program):
    table = get_symbol_address(program, "_ZN3geo5tableE")
    result = symbolizer.run_process("-e", program, f"DATA {table + 31}", "DATA _ZN3geo5tableE")
    assert result.stdout == f"geo::table\n{table} 32\n??:?\n\n" * 2


def test_options_come_from_the_environment_and_response_files(symbolizer, program, module_work):
    module_work.write("options.txt", f"-e '{program}'\r\n--no-inlines")
    address = get_symbol_address(program, "main")
    output = symbolizer.assert_equals_llvm("@options.txt", address, LLVM_SYMBOLIZER_OPTS="-s -p")
    assert output.startswith("main at shape.cc:15")


@pytest.mark.parametrize(
    "argument", ["--unknown", "-ax", "--output-style=XML", "--adjust-vma=-1", "--build-id=xy", "--obj"]
)
def test_invalid_option_is_one_line_of_error(symbolizer, argument):
    result = symbolizer.run_process(argument)
    assert (result.status, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert argument.partition("=")[0] in result.stderr


def test_each_reply_is_flushed_and_a_path_may_have_spaces_as_pprof_writes_it(
    symbolizer, program, module_work
):
    path = shutil.copy(program, module_work / "my program")
    command = [symbolizer.path, "--inlining", "-demangle=false", "--output-style=JSON"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=symbolizer.env
    ) as process:
        for name in (TOTAL, "main"):
            process.stdin.write(f"CODE {path} {get_symbol_address(program, name):#x}\n".encode())
            process.stdin.flush()
            assert select.select([process.stdout], [], [], 120)[0]
            assert json.loads(process.stdout.readline())["Symbol"][-1]["FunctionName"] == name


def test_source_context_follows_the_rule_for_sources_and_names_stay_on_one_line(symbolizer, work):
    secret = work.write("private_key", "secret")
    source = work.write(
        "a.c", f'#line 1 "{secret}"\nvoid f(void) {{}}\n#line 1 "x\\n\\ny.c"\nvoid g(void) {{}}'
    )
    result = symbolizer.run_process(
        "--print-source-context-lines=1", "-e", work.run_gcc("-g", "-shared", source), "f", "g"
    )
    assert "secret" not in result.stdout
    assert result.stdout.count("\n") == 6


def test_build_id_is_found_in_the_index_and_downloaded_only_on_request(symbolizer, program, index_path, work):
    request = f"BUILDID:{read_build_id(program)} {get_symbol_address(program, 'main')}"
    assert "shape.cc:15" in symbolizer.run_process(request, CIDX_DB=index_path).stdout
    shutil.copy(program, work.write("served/shape", ""))
    with serve_directory(work / "served") as url:
        env = {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": str(work / "downloads")}
        assert symbolizer.run_process(request, **env).stdout == "??\n??:0:0\n\n"
        assert "shape.cc:15" in symbolizer.run_process("--debuginfod", request, **env).stdout


@pytest.mark.parametrize(
    ("sanitizer", "mode", "marker"),
    [("address", "heap", "LOAD"), ("undefined", "overflow", "OVERFLOW"), ("thread", "race", "RACE")],
)
def test_sanitizer_reports_equal_those_with_llvm(symbolizer, work, sanitizer, mode, marker):
    path = work.run_clang("-g", "-O1", f"-fsanitize={sanitizer}", SANITIZED)
    llvm_link = work / "llvm-symbolizer"
    llvm_link.symlink_to(shutil.which("llvm-symbolizer-19"))

    def list_report_lines(symbolizer_path):
        options = f"external_symbolizer_path={symbolizer_path}:print_stacktrace=1"
        env = dict.fromkeys(["ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"], options)
        report = symbolizer.run_process(mode, program=path, **env).stderr
        # The frames in the C library and the run-time library have aliases.
        lines = [line for line in report.splitlines() if "sanitized.c" in line or "global" in line]
        return sorted(re.sub("0x[0-9a-f]+", "", line) for line in lines)

    lines = list_report_lines(symbolizer.path)
    assert lines == list_report_lines(llvm_link)
    assert [
        line
        for line in lines
        if re.search(rf"#0 .*sanitized.c:{find_marker_line(SANITIZED, marker)}\b", line)
    ]
    assert sanitizer != "thread" or [line for line in lines if "global 'shared_total' of size 4" in line]


def write_markup(program, name="shape"):
    inlined_address = next(
        int(request, 16) + 0x10000
        for request in list_code_requests(program, TOTAL).split()
        if "square" in run_tool("llvm-symbolizer-19", "-e", program, request)
    )
    table = get_symbol_address(program, "_ZN3geo5tableE") + 0x10000
    text = f"""<reset>
        before <module:0:{name}:elf:{read_build_id(program)}> omitted
        <mmap:0x13000:0x3000:load:0:Rw:0x3000>
        <mmap:0x10000:8192:load:0:rx:0>
        <module:0x1f:unknown.so:elf:abCD>
        \x1b[31mtext <symbol:{TOTAL}> \x1b[1m<pc:{inlined_address:#x}> <data:{table:#x}>\x1b[0m <other:1>
        <mmap:0x20000:0x1000:load:31:r:0x0>
        <bt:0:{inlined_address:#x}:pc> and <bt:1:{inlined_address + 1:#x}>\r
        \x1b[34m<bt:123456:0x10010> <bt:3:0x20010> <bt:4:0x50000:ra> <pc:0x10010>
        <reset>
        <bt:0:{inlined_address:#x}:pc>"""
    return text.replace("<", "{{{").replace(">", "}}}")


@pytest.mark.parametrize("color", ["never", "always"])
def test_filtered_markup_equals_llvm(symbolizer, program, work, color):
    build_id = read_build_id(program)
    shutil.copy(program, work.write(f".build-id/{build_id[:2]}/{build_id[2:]}.debug", ""))
    arguments = ["--filter-markup", f"--color={color}", "--debug-file-directory", work.directory]
    assert "geo::square<int>" in symbolizer.assert_equals_llvm(*arguments, stdin=write_markup(program))


def test_markup_finds_a_module_at_its_logged_path_only_if_the_build_id_matches(symbolizer, program, work):
    other = work.run_gcc("-shared", "-Wl,--build-id", work.write("other.c", "int x;"))
    for path, is_found in ((program, True), (other, False)):
        result = symbolizer.run_process("--filter-markup", stdin=write_markup(program, path))
        assert ("geo::square" in result.stdout, "[[[bt:1:" in result.stdout) == (is_found, not is_found)


def test_markup_with_carriage_returns_loses_no_line(symbolizer, program):
    log = write_markup(program, program).replace("\r", "").replace("\n", "\r")
    assert "geo::square" in symbolizer.run_process("--filter-markup", stdin=log).stdout


def test_malformed_markup_is_kept_and_reported(symbolizer):
    elements = ["bt:1", "bt:x:0x1", "pc:1", "pc:0x1:zz", "module:0:a:coff:ab", "mmap:0x1:1:load:9:r:0"]
    log = "".join(f"a {{{{{{{element}}}}}}} b\n" for element in elements)
    result = symbolizer.run_process("--filter-markup", stdin=log)
    assert (result.status, result.stdout, result.stderr.count("\n")) == (0, log, len(elements))


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 10)), max_size=8))
def test_markup_mappings_are_disjoint(ranges):
    context, owners = markup.MarkupContext(), {}
    context.add_module(markup.Element("", "module", ["0", "a", "elf", "ab"]))
    for start, size in ranges:
        element = markup.Element("", "mmap", [hex(start), str(size), "load", "0", "r", "0"])
        if owners.keys() & range(start, start + size):
            with pytest.raises(markup.MarkupError, match="overlaps"):
                context.add_mapping(element)
        else:
            owners |= dict.fromkeys(range(start, start + size), context.add_mapping(element))
    assert [context.find_mapping(address) for address in range(52)] == list(map(owners.get, range(52)))


@settings(derandomize=True, max_examples=200)
@given(
    st.lists(
        st.sampled_from(["{{{", "}}}", "bt", ":", "0x", "1", "DATA ", "BUILDID:", "'", " ", "+", "\0", "²"]),
        max_size=12,
    )
)
def test_any_line_is_split_without_loss_and_is_a_request_or_an_error(tokens):
    line = "".join(tokens)
    assert "".join(getattr(node, "text", node) for node in markup.split_line(line)) == line
    for default_module in (None, ModuleName("a.out")):
        request = parse_request(line, default_module)
        assert (request.address is None) == bool(request.error)


@pytest.mark.parametrize(
    ("linkage_name", "expected"),
    [
        ("_ZN3geo6squareIiEET_RVS1_", "square<int>"),
        ("_ZNSt6vectorIiSaIiEEC2Ev", "vector"),
        ("_ZNSt6vectorIiSaIiEED2Ev", "~vector"),
        ("_ZNK1AltERKS_", "operator<"),
        ("_Z3getI3BoxIiEEvv", "get<Box<int> >"),
        ("main", "main"),
    ],
)
def test_short_name_is_unqualified(linkage_name, expected):
    assert derive_short_name(linkage_name) == expected
