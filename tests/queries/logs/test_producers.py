"""`cidx symbolize`, on what real libraries, run-times and tools print for stripped programs."""

import re
import shutil

import pytest

import cidx
from tests.queries.logs.test_symbolize import capture_log, symbolize_log
from tests.support import SOURCES, build_test_index, find_marker_line, require_tools

SOURCE = SOURCES / "reporting.cc"


def get_markers(db, log, source, **options):
    """Return the marker of the line in `source` that each frame of `log` has, and require that none is doubtful."""
    hits = [frame.location for frame in symbolize_log(db, log, **options)]
    hits = [hit for hit in hits if isinstance(hit, cidx.Location)]
    assert [hit.doubtful for hit in hits] == [None] * len(hits)
    lines = source.read_text().splitlines()
    frames = [
        frame for hit in hits for frame in hit.frames if frame.line and frame.file.endswith(source.name)
    ]
    return [lines[frame.line - 1].split()[-1] for frame in frames]


def strip_program(work, path):
    return work.run_objcopy(path, "--strip-all", out=f"deployed/{path.name}")


def test_glog(work):
    path = work.run_gxx("-g", "-O1", "-DGLOG", SOURCE, "-lglog")
    db = build_test_index(path).db
    for program in (path, strip_program(work, path)):
        # Releases differ in whether they print the pc before the trace.
        assert get_markers(db, capture_log(program), SOURCE)[-3:] == ["STORE", "CALL_STORE", "CALL_OUTER"]
        log = capture_log(program, "fail", cwd=work.directory, GLOG_logtostderr="1")
        assert get_markers(db, log, SOURCE)[:3] == ["CHECK", "CALL_STORE", "CALL_OUTER"]


def test_abseil(work):
    libraries = ["-labsl_failure_signal_handler", "-labsl_symbolize"]
    path = work.run_gxx("-g", "-O1", "-DABSEIL", SOURCE, *libraries)
    assert get_markers(build_test_index(path).db, capture_log(path), SOURCE)[0] == "STORE"


def test_boost(work):
    path = work.run_gxx("-g", "-DBOOST", SOURCE, "-ldl", out="my app (1)")
    log = capture_log(strip_program(work, path))
    assert get_markers(build_test_index(path).db, log, SOURCE) == ["PRINT", "CALL_STORE", "CALL_OUTER"]


def test_valgrind(work):
    path = work.run_gxx("-g", "-O1", SOURCE)
    log = capture_log("valgrind", "-q", strip_program(work, path))
    # It reports the invalid write, and then the signal.
    assert get_markers(build_test_index(path).db, log, SOURCE) == ["STORE", "CALL_STORE", "CALL_OUTER"] * 2


def test_gdb_shared_library_list(work):
    library = work.run_gxx("-g", "-O1", "-shared", "-fPIC", "-Dmain=enter", SOURCE, out="libapp.so")
    caller = work.write("main.cc", "int enter(int, char **);\nint main() { return enter(1, 0); }")
    program = work.run_gxx(caller, f"-L{work.directory}", "-lapp")
    deployed = strip_program(work, library)
    commands = [f"set environment LD_LIBRARY_PATH {deployed.parent}", "run", "bt", "info sharedlibrary"]
    log = capture_log("gdb", "-nx", "-batch", *(f"-ex={command}" for command in commands), program)
    # Without names and instructions, only the list can give the load address.
    log = re.sub(r" in \S+\(.*?\) \(\)", " in ?? ()", log)
    db = build_test_index(work.run_objcopy(library, "--only-keep-debug", out="debug/libapp.so")).db
    assert get_markers(db, log, SOURCE) == ["STORE", "CALL_STORE", "CALL_OUTER"]
    assert get_markers(db, log[: log.index("From ")], SOURCE) == []
    other = work.run_gxx("-g", "-shared", "-fPIC", "-Dmain=enter", SOURCE, out="other/libapp.so")
    frames = symbolize_log(build_test_index(other).db, log)
    assert [frame.location.reason for frame in frames[:3]] == ["build_mismatch"] * 3


def test_gfortran(work):
    source = work.write(
        "crash.f90",
        """
        program crash
          integer, pointer :: slot => null()
          if (command_argument_count() > 0) error stop 3 ! STOP
          call store(slot) ! CALL
          print *, 1
        contains
          subroutine store(slot)
            integer, pointer :: slot
            slot = 1 ! STORE
          end subroutine
        end program ! END
        """,
    )
    path = work.compile("gfortran", "-g", source)
    db = build_test_index(path).db
    for program in (path, strip_program(work, path)):
        assert get_markers(db, capture_log(program), source)[:2] == ["STORE", "CALL"]
        assert get_markers(db, capture_log(program, "stop"), source)[0] == "STOP"


def test_rust(work):
    source = work.write(
        "app.rs",
        """
        #[inline(never)]
        fn get_item(items: &[u64], index: usize) -> u64 {
            items[index] // INDEX
        }
        fn main() {
            println!("{}", get_item(&[1, 2], std::env::args().count() + 5)); // CALL
        }
        """,
    )
    path = work.run_rustc("-g", source)
    db = build_test_index(path).db
    for program in (path, work.run_objcopy(path, "--strip-debug", out="named"), strip_program(work, path)):
        assert get_markers(db, capture_log(program, RUST_BACKTRACE="full"), source) == ["INDEX", "CALL"]


GO_PROGRAM = """
    package main

    import "os"

    type Record struct{ first, second int }

    func getSecond(record *Record) int {
        return record.second // LOAD
    }

    //go:noinline
    func (record *Record) add(count int) int {
        if count > 1 {
            panic("too many") // PANIC
        }
        return getSecond(record) + count // INLINED
    }

    //go:noinline
    func apply[T any](function func(T) int, value T) int {
        return function(value) + 1 // APPLY
    }

    func main() {
        var record *Record
        println(apply(record.add, len(os.Args))) // CALL
    }
    """


def test_go(work):
    source = work.write("app.go", GO_PROGRAM)
    path = work.run_go(source)
    db = build_test_index(path).db
    fault = ["LOAD", "INLINED"]
    for level in ("single", "system"):
        log = capture_log(path, GOTRACEBACK=level)
        assert get_markers(db, log, source) == [*fault, *fault, "APPLY", "CALL"]  # first the signal's pc
        assert not [frame for frame in symbolize_log(db, log) if isinstance(frame.location, cidx.Miss)]
    log = capture_log(path, "panic")
    assert get_markers(db, log, source) == ["PANIC", "APPLY", "CALL"]
    moved_log = log.replace(f"app.go:{find_marker_line(source, 'PANIC')} ", "app.go:99 ")
    assert {frame.location.reason for frame in symbolize_log(db, moved_log)} == {"build_mismatch"}


@pytest.mark.parametrize("has_names", [True, False])
def test_llvm_stack_dump_without_symbol_names(work, has_names):
    require_tools("clang-19")
    source = work.write("crash.c", "#pragma clang __debug crash")
    options = ["-fsyntax-only", "-fno-crash-diagnostics"]
    log = capture_log("clang-19", *options, source, LLVM_DISABLE_SYMBOLIZATION="1")
    named_frames = re.findall(r" clang-19 +(0x\w+) (\w+).* \+ (\d+)\n", log)
    log = log if has_names else re.sub(r"(0x\w{16}) .*", r"\1", log)
    frames = symbolize_log(build_test_index(shutil.which("clang-19")).db, log)
    hits = {frame.location.query: frame.location for frame in frames}
    assert len(named_frames) >= 3
    for address, name, offset in named_frames:
        hit = hits[address]
        assert (hit.demangled.partition("(")[0], hit.doubtful) == (name, None)
        assert hit.symbol_offset + hit.instruction.size == int(offset)
