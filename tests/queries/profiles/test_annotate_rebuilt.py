"""Annotating a profile after its program has been rebuilt."""

import shutil

import pytest

import cidx
from tests.queries.profiles.perf_files import pack_mmap, pack_perf_data, pack_sample
from tests.support import build_test_index, get_symbol_address

EARLIER_SOURCE = "int next(int n) { return n + 1; }\nint main(int n, char **v) { return next(n); }"
LATER_SOURCE = "int triple(int n) { return n * 3; }\nint main(void) { return 7; }"
EARLIER_BUILD_ID = "ab" * 20


def rebuild_program(work, save_profile):
    """Index `app`, write a recording of its `main`, then index another build as `app` and `app.v2`."""
    source = work.write("a.c", EARLIER_SOURCE)
    program = work.run_gcc("-g", f"-Wl,--build-id=0x{EARLIER_BUILD_ID}", source, out="app")
    index = build_test_index(program)
    index.earlier_main = get_symbol_address(program, "main")
    mapping = pack_mmap(1, 1, 0x10000, 0x8000, 0, program, EARLIER_BUILD_ID)
    (work / "perf.data").write_bytes(pack_perf_data(mapping, pack_sample(1, 2, 0x10000 + index.earlier_main)))
    if save_profile:
        index.save_profile(work / "perf.data", "monday")
    work.run_gcc("-g", work.write("a.c", LATER_SOURCE), out="app")
    build_test_index(program, shutil.copy(program, work / "app.v2"), db=index.db)
    index.later_main = get_symbol_address(program, "main")
    assert index.earlier_main != index.later_main
    return index


@pytest.fixture(scope="module")
def rebuilt(module_work):
    return rebuild_program(module_work, save_profile=True)


def annotate_with_notices(index, *names, profile="monday", **options):
    notices = []
    with cidx.open(index.db, notify=notices.append) as opened:
        return opened.annotate(*names, profile=profile, **options), "\n".join(notices)


@pytest.mark.parametrize("object", [None, "app", "*/app"])
def test_path_selects_the_recorded_build(rebuilt, object):
    [function], notices = annotate_with_notices(rebuilt, "main", object=object)
    assert (function.address, function.samples) == (rebuilt.earlier_main, 1)
    assert "showing the earlier build" in notices


def test_hottest_function_is_in_the_recorded_build(rebuilt):
    [function], _ = annotate_with_notices(rebuilt, hottest=1)
    assert (function.address, function.samples) == (rebuilt.earlier_main, 1)


@pytest.mark.parametrize("object", ["id:2", "app.v2"])
def test_later_build_can_be_selected_explicitly(rebuilt, object):
    [function], notices = annotate_with_notices(rebuilt, "main", object=object)
    assert (function.address, function.samples) == (rebuilt.later_main, 0)
    assert "recorded on another build" in notices


def test_function_that_only_one_build_has_is_found(rebuilt):
    functions, notices = annotate_with_notices(rebuilt, "next", "triple")
    assert [(function.function, function.object_id) for function in functions] == [("next", 1), ("triple", 2)]
    assert "recorded on another build" in notices


def test_current_build_is_shown_without_a_profile(rebuilt):
    [function], notices = annotate_with_notices(rebuilt, "main", profile=None)
    assert (function.address, notices) == (rebuilt.later_main, "")


@pytest.mark.parametrize("is_pinned", [True, False])
def test_recording_selects_the_earlier_build_by_build_id(work, is_pinned):
    index = rebuild_program(work, save_profile=is_pinned)
    [function], _ = annotate_with_notices(index, "main", profile=work / "perf.data")
    assert (function.address, function.samples) == (index.earlier_main, 1)


def test_member_name_selects_the_member_of_the_recorded_archive(work):
    def index_archive(source, db=None):
        work.run("ar", "rc", "lib.a", work.run_gcc("-g", "-c", work.write("a.c", source), out="a.o"))
        return build_test_index(work / "lib.a", db=db)

    index = index_archive(EARLIER_SOURCE)
    index.save_profile(
        work.write("samples.txt", f"{get_symbol_address(work / 'a.o', 'main'):#x} 40"), "monday"
    )
    index_archive(LATER_SOURCE, index.db)
    for object in (None, "lib.a", "a.o"):
        [function], _ = annotate_with_notices(index, "main", object=object)
        assert function.samples == 40


def test_stripped_functions_of_an_archived_build_are_grouped_by_entry(work):
    unstripped = work.run_gcc(work.write("a.c", EARLIER_SOURCE))
    entries = [get_symbol_address(unstripped, name) for name in ("main", "next")]
    index = build_test_index(work.run_objcopy(unstripped, "--strip-all", out="app"))
    profile = index.read_profile(work.write("samples.txt", f"{entries[0] + 1:#x} 40\n{entries[1] + 1:#x} 2"))
    build_test_index(work.run_gcc(work.write("a.c", LATER_SOURCE), out="app"), db=index.db)
    assert [group.address for group in index.profile(profile, by="function")] == entries
    [function] = index.annotate(profile=profile, hottest=1)
    assert (function.address, function.samples) == (entries[0], 40)
