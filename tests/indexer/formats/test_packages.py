"""Packages, against the same files unpacked."""

import gzip
import io
import os
import re
import shutil
import signal
import sqlite3
import struct
import subprocess
import sys
import tarfile
import time
import zipfile

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

import cidx
from cidx.indexer.binary.compression import ChunkStream
from tests.support import (
    SOURCES,
    BuiltIndex,
    build_test_index,
    get_symbol_address,
    make_cidx_environment,
    run_cidx,
    summarize_frames,
)

LIBRARY = "usr/lib/libdemo.so.1.0"
CODE_OBJECTS = (
    "SELECT build_id, kind, name, has_code, has_lines FROM objects WHERE kind != 'package' ORDER BY 1"
)
RPM_SPEC = """
Name: demo
Version: 1
Release: 1
Summary: demo
License: MIT
AutoReqProv: no
%global __os_install_post %nil
%global debug_package %nil
%description
%install
cp -a {tree}/. %buildroot
%files
/usr
"""


@pytest.fixture(scope="module")
def trees(module_work):
    """Make the trees `main` and `debug` of a distribution's two packages, and return the index of them unpacked."""
    work = module_work
    library = work.run_gcc("-O2", "-g", "-shared", "-fPIC", SOURCES / "inlined.c", out="libdemo.so")
    program = work.run_gcc("-O1", "-g", SOURCES / "inlined.c", out="demo")
    common_name = "usr/lib/debug/.dwz/demo.debug"
    common_path = work.write(f"debug/{common_name}", "")
    work.run("dwz", "-m", common_path, "-M", f"/{common_name}", library, program)
    for file, name in ((library, LIBRARY), (program, "usr/bin/demo")):
        build_id = re.search(r"Build ID: (\w+)", work.run("readelf", "-n", file))[1]
        debug_name = f"debug/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
        work.run_objcopy(file, "--only-keep-debug", out=debug_name)
        work.run_objcopy(file, "--strip-all", out=f"main/{name}")
    os.link(work / "main/usr/bin/demo", work / "main/usr/bin/demo-1")
    os.symlink("libdemo.so.1.0", work / "main/usr/lib/libdemo.so.1")
    os.symlink("/usr/lib/libdemo.so.1", work / "main/usr/lib/libdemo.so")
    (work / "main/usr/lib/changelog.gz").write_bytes(gzip.compress(b"first release\n"))
    return build_test_index(work / "main", debug_dirs=[work / "debug/usr/lib/debug"], db=work / "unpacked.db")


def make_tar(work, tree, name):
    work.run("tar", "-caf", work / name, "-C", tree, ".")
    return work / name


def make_zip(work, tree, name):
    work.run("sh", "-c", 'cd "$0" && zip -qry "$1" .', tree, work / name)
    return work / name


def make_conda(work, tree, name):
    with zipfile.ZipFile(work / name, "w") as archive:
        archive.writestr("metadata.json", '{"conda_pkg_format_version": 2}')
        archive.writestr(
            "pkg-demo.tar.zst", zstandard.compress(make_tar(work, tree, "inner.tar").read_bytes())
        )
    return work / name


def make_deb(work, tree, name):
    shutil.rmtree(work / "deb", ignore_errors=True)
    work.run("cp", "-a", tree, "deb")
    work.write(
        "deb/DEBIAN/control", "Package: demo\nVersion: 1\nArchitecture: all\nMaintainer: -\nDescription: demo"
    )
    work.run("dpkg-deb", "-Zzstd" if name.endswith(".ddeb") else "-Zxz", "-z1", "--build", "deb", name)
    return work / name


def make_rpm(work, tree, name):
    spec = work.write("demo.spec", RPM_SPEC.format(tree=tree))
    macros = [
        f"_topdir {work / 'rpm'}",
        f"_rpmdir {work.directory}",
        f"_rpmfilename {name}",
        "_build_id_links none",
    ]
    work.run("rpmbuild", "-bb", *(f"--define={macro}" for macro in macros), spec)
    return work / name


def make_package_seeds(work):
    """Return one small package of each format, for the fuzzer."""
    work.run_gcc("-shared", "-nostdlib", "-Wl,-z,noseparate-code", "-xc", os.devnull, out="tree/usr/lib/a.so")
    makers = {"a.tar": make_tar, "a.zip": make_zip, "a.deb": make_deb, "a.rpm": make_rpm}
    return [make_package(work, work / "tree", name) for name, make_package in makers.items()]


def pack_members(path, *members, mode="w"):
    """Write a tar archive of (name, bytes) files and (name, type, target) links."""
    with tarfile.open(path, mode) as archive:
        for name, *contents in members:
            header, data = tarfile.TarInfo(name), b""
            if len(contents) == 2:
                header.type, header.linkname = contents
            else:
                [data] = contents
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return path


@pytest.fixture(scope="module")
def debs(trees, module_work):
    return [
        make_deb(module_work, module_work / tree, name)
        for tree, name in (("main", "demo.deb"), ("debug", "demo.ddeb"))
    ]


@pytest.fixture
def library_bytes(trees, module_work):
    return (module_work / "main" / LIBRARY).read_bytes()


@pytest.fixture
def program_bytes(trees, module_work):
    return (module_work / "main/usr/bin/demo").read_bytes()


def assert_equals_unpacked(index, unpacked):
    assert index.sql(CODE_OBJECTS) == unpacked.sql(CODE_OBJECTS)
    query = "SELECT i.address FROM instructions i JOIN objects o ON o.id = i.object_id WHERE o.name = 'libdemo.so.1.0'"
    addresses = unpacked.query_column(query)
    actual, expected = (
        [summarize_frames(hit.frames) for [hit] in source.where_many(addresses, object=name)]
        for source, name in ((index, f"/{LIBRARY}"), (unpacked, "libdemo.so.1.0"))
    )
    assert actual == expected and max(map(len, actual)) > 1
    assert index.sql("SELECT * FROM problems") == [] and index.check() == []


def list_paths(index, **options):
    return sorted(os.path.basename(record.path.replace("!/", "!")) for record in index.objects(**options))


@pytest.mark.parametrize(
    ("make_package", "suffix"),
    [
        *((make_tar, f"tar{suffix}") for suffix in ("", ".gz", ".bz2", ".xz", ".lzma", ".zst")),
        (make_zip, "whl"),
        (make_conda, "conda"),
        (make_deb, "deb"),
        (make_rpm, "rpm"),
    ],
)
def test_package_equals_its_files_unpacked(trees, module_work, work, make_package, suffix):
    main, debug = (make_package(work, module_work / tree, f"{tree}.{suffix}") for tree in ("main", "debug"))
    index = build_test_index(debug, main)
    assert_equals_unpacked(index, trees)
    assert [outcome.path for outcome in index.report.outcomes] == [str(debug), str(main)]
    for name in ("libdemo.so", "/usr/lib/libdemo.so.1", LIBRARY, f"{main}!/{LIBRARY}"):
        [library] = index.objects(object=name)
        assert (library.path, library.parent_id) == (f"{main}!/{LIBRARY}", index.report.outcomes[1].object_id)
    assert index.objects(object="demo-1") == index.objects(object="/usr/bin/demo")
    assert library.debug_path.startswith(f"{debug}!/usr/lib/debug/.build-id/")


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("is_merged", [False, True])
def test_debug_package_pairs_in_a_later_command(trees, debs, work, step, is_merged):
    first, second = debs[::step]
    index = build_test_index(first, db=work / "a.db")
    build_test_index(second, db=work / ("b.db" if is_merged else "a.db"), jobs=2)
    if is_merged:
        cidx.merge([work / "b.db"], db=index.db)
    assert_equals_unpacked(index, trees)
    parents = "SELECT DISTINCT p.name FROM objects o JOIN objects p ON p.id = o.parent_id"
    assert index.query_column(parents) == ["demo.deb"]
    assert len(index.objects(object="demo.ddeb")) == 3


def test_debug_package_pairs_with_a_loose_file(trees, debs, module_work, work):
    index = build_test_index(debs[1], db=work / "cidx.db")
    build_test_index(module_work / "main", db=index.db)
    assert index.sql(CODE_OBJECTS) == trees.sql(CODE_OBJECTS)


def test_common_file_may_be_in_another_package(trees, debs, module_work, work):
    shutil.copytree(module_work / "debug", work / "debug")
    (work / "common/usr/lib/debug").mkdir(parents=True)
    shutil.move(work / "debug/usr/lib/debug/.dwz", work / "common/usr/lib/debug")
    debug, common = (make_tar(work, work / name, f"{name}.tar") for name in ("debug", "common"))
    time.sleep(0.1)  # until the stat signatures count
    index = build_test_index(debs[0], debug, db=work / "cidx.db")
    assert index.query_column("SELECT DISTINCT kind FROM problems") == ["missing"]
    build_test_index(debs[0], debug, common, db=index.db)
    assert_equals_unpacked(index, trees)


def test_unchanged_package_is_not_unpacked(debs, work):
    db = build_test_index(*debs, db=work / "cidx.db").db
    result = run_cidx("build", *debs, "--db", db, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "2 unchanged" in result.stderr and "packages.unpack" not in result.stderr


def test_new_version_replaces_and_retires_files(work, library_bytes, program_bytes):
    package = pack_members(work / "p.tar", ("kept", library_bytes), ("dropped", program_bytes))
    index = build_test_index(package)
    [kept], [dropped] = (index.objects(object=name) for name in ("kept", "dropped"))
    pack_members(package, ("kept", library_bytes))
    [outcome] = build_test_index(package, db=index.db).report.outcomes
    assert outcome.status == "replaced"
    assert index.sql("SELECT id, parent_id FROM objects ORDER BY 1") == [
        (kept.id, outcome.object_id),
        (outcome.object_id, None),
    ]
    assert index.objects(object=f"build-id:{dropped.build_id}")[0].state == "replaced"
    pack_members(package, ("kept", library_bytes), ("dropped", program_bytes))
    build_test_index(package, db=index.db)
    assert index.objects(object="dropped")[0][:9] == dropped[:9] and index.check() == []


def test_merge_keeps_only_the_files_of_the_newer_version_current(work, library_bytes, program_bytes):
    index = build_test_index(pack_members(work / "p.tar", ("old", library_bytes)))
    newer = build_test_index(pack_members(work / "p.tar", ("new", program_bytes)))
    cidx.merge([newer.db], db=index.db)
    assert list_paths(index, object="p.tar") == ["p.tar", "p.tar!new"]
    assert index.sql("SELECT state, parent_id FROM objects WHERE name = 'old'") == [("superseded", None)]


def test_label_pins_the_files_of_a_version(work, library_bytes, program_bytes):
    package = pack_members(work / "p.tar", ("a", library_bytes))
    index = build_test_index(package, label="v1")
    pack_members(package, ("a", program_bytes), ("b", library_bytes + b"\0"))
    [outcome] = cidx.build(package, db=index.db, label="v1", jobs=1).outcomes
    assert outcome.status == "failed" and list_paths(index) == ["p.tar", "p.tar!a"]
    pack_members(package, ("a", program_bytes))
    build_test_index(package, db=index.db)
    assert [record.kind for record in index.objects(object="p.tar", label="v1")] == ["package", "shared"]
    assert [record.kind for record in index.objects(object="p.tar")] == ["package", "executable"]
    index.remove(label="v1")
    assert [record.kind for record in index.objects()] == ["package", "executable"] and index.check() == []


def test_removing_a_package_keeps_the_files_that_another_has(work, library_bytes, program_bytes):
    first = pack_members(work / "a.tar", ("lib", library_bytes), ("program", program_bytes))
    index = build_test_index(first, pack_members(work / "b.tar", ("lib", library_bytes)))
    index.remove("a.tar")
    assert list_paths(index) == ["b.tar", "b.tar!lib"] and index.check() == []
    assert index.objects(object="lib")[0].parent_id == index.objects(object="b.tar")[0].id


def test_nested_packages_are_opened_up_to_the_limit(work, library_bytes):
    data = library_bytes
    for depth in range(1, 6):
        data = pack_members(work / f"{depth}.tgz", (f"{depth - 1}.tgz", data), mode="w:gz").read_bytes()
    [record] = build_test_index(work / "4.tgz").objects(object="0.tgz")
    assert record.path == f"{work / '4.tgz'}!/3.tgz!/2.tgz!/1.tgz!/0.tgz"
    [outcome] = cidx.build(work / "5.tgz", db=work / "deep.db").failed
    assert "containers nest over 4 deep" in outcome.problems[0]


def test_nothing_is_written_outside_the_scratch_directory(work, library_bytes):
    for name in ("outside", "scratch"):
        (work / name).mkdir()
    package = pack_members(
        work / "p.tar",
        ("../" * 20 + f"{work / 'outside'}/relative", library_bytes),
        (f"{work / 'outside'}/absolute", library_bytes),
        ("link", tarfile.SYMTYPE, str(work / "outside")),
        ("link/through", library_bytes),
        ("symbolic", tarfile.SYMTYPE, sys.executable),
        ("hard", tarfile.LNKTYPE, sys.executable),
        ("cycle", tarfile.SYMTYPE, "cycle"),
    )
    assert run_cidx("build", package, cwd=work.directory, env={"TMPDIR": str(work / "scratch")}).status == 0
    assert os.listdir(work / "outside") == os.listdir(work / "scratch") == []
    names = BuiltIndex(work / "cidx.db").query_column("SELECT name FROM object_paths ORDER BY 1")
    assert names == ["absolute", "p.tar", "relative", "through"]
    assert (
        os.fsencode(work / "scratch") not in "\n".join(sqlite3.connect(work / "cidx.db").iterdump()).encode()
    )


def test_scratch_directory_is_removed_after_sigkill(debs, work):
    (work / "scratch").mkdir()
    script = "import cidx, os, sys; cidx.build(sys.argv[1], listener=lambda _, done: done and os.kill(os.getpid(), 9))"
    environment = make_cidx_environment({"TMPDIR": str(work / "scratch")})
    result = subprocess.run([sys.executable, "-c", script, debs[0]], cwd=work.directory, env=environment)
    assert result.returncode == -signal.SIGKILL
    deadline = time.monotonic() + 30
    while os.listdir(work / "scratch") and time.monotonic() < deadline:
        time.sleep(0.05)
    assert os.listdir(work / "scratch") == []


def test_inflation_of_nested_packages_is_limited_in_total(work, library_bytes):
    inner = zstandard.compress(pack_members(work / "inner.tar", ("zeros", bytes(40 << 20))).read_bytes())
    package = pack_members(work / "p.tar", ("lib", library_bytes), ("a.tar.zst", inner), ("b.tar.zst", inner))
    [outcome] = cidx.build(package, db=work / "cidx.db", jobs=1).failed
    assert "more than 200 times its size" in outcome.message


def test_damaged_member_is_left_out(work, library_bytes):
    package = pack_members(work / "p.tar", ("lib/good", library_bytes), ("lib/bad", library_bytes[:5000]))
    result = run_cidx("build", package, cwd=work.directory)
    assert result.status == 1 and f"{package}: /lib/bad was left out: truncated" in result.stderr
    assert BuiltIndex(work / "cidx.db").objects(object="/lib/good")


@pytest.mark.parametrize(
    ("make_package", "name"),
    [(make_tar, "p.tar"), (make_tar, "p.tgz"), (make_zip, "p.zip"), (make_deb, "p.deb"), (make_rpm, "p.rpm")],
)
def test_truncated_package_fails(trees, module_work, work, make_package, name):
    package = make_package(work, module_work / "main", name)
    data = package.read_bytes()
    package.write_bytes(data[: len(data.rstrip(b"\0")) - 700])
    [outcome] = cidx.build(package, db=work / "cidx.db", jobs=1).failed
    assert re.search("truncated|damaged", outcome.message)


def test_directory_walk_skips_packages(work, library_bytes):
    pack_members(work / "p.tar", ("lib", library_bytes))
    result = run_cidx("build", ".", cwd=work.directory)
    assert result.status == 1 and "skipped 1 package in directories" in result.stderr


def test_changed_package_is_reported(work, library_bytes, module_work):
    package = pack_members(work / "p.tar", ("lib", library_bytes))
    index = build_test_index(package)
    pack_members(package, ("other", library_bytes))
    address = get_symbol_address(module_work / "libdemo.so", "main")
    assert f"{package} has changed" in run_cidx("where", hex(address), "--db", index.db).stderr


@given(st.lists(st.binary(max_size=9)), st.lists(st.tuples(st.integers(0, 9), st.integers(0, 20))))
def test_chunk_stream_reads_as_a_file(chunks, steps):
    stream, reference = ChunkStream(chunks), io.BytesIO(b"".join(chunks))
    for skipped_size, size in steps:
        assert stream.seek(stream.tell() + skipped_size) == reference.seek(skipped_size, io.SEEK_CUR)
        assert stream.read(size) == reference.read(size)


def test_debug_link_is_followed_at_the_installed_path(work):
    program = work.run_gcc("-g", "-Wl,--build-id=none", SOURCES / "inlined.c")
    debug_file = work.run_objcopy(program, "--only-keep-debug", out="debug/usr/lib/debug/usr/bin/demo.debug")
    work.run_objcopy(program, "--strip-all", f"--add-gnu-debuglink={debug_file}", out="main/usr/bin/demo")
    index = build_test_index(*(make_tar(work, work / tree, f"{tree}.tar") for tree in ("main", "debug")))
    assert index.sql(CODE_OBJECTS) == [(None, "executable", "demo", 1, 1)]


def test_rpm_with_an_indexed_payload(work, library_bytes):
    """The layout of version 6, which Debian's rpmbuild cannot write: the names and sizes are only in the header."""
    tags = [
        (1030, 3, 3, struct.pack(">3H2x", 0o120777, 0o100755, 0o100755)),
        (1037, 4, 3, bytes(12)),
        (1096, 4, 3, struct.pack(">3I", 1, 2, 2)),
        (1116, 4, 3, bytes(12)),
        (5008, 5, 3, struct.pack(">3Q", 1, len(library_bytes), len(library_bytes))),
        (1117, 8, 3, b"link\0a\0b\0"),
        (1118, 8, 1, b"/usr/lib/\0"),
    ]
    table, data = b"", b""
    for tag, data_type, count, value in tags:
        table, data = table + struct.pack(">4I", tag, data_type, len(data), count), data + value
    magic = b"\x8e\xad\xe8\x01" + bytes(4)
    headers = magic + bytes(8) + magic + struct.pack(">II", len(tags), len(data)) + table + data
    payload = b"".join(
        b"07070X%08x\0\0" % row + contents + bytes(-len(contents) % 4)
        for row, contents in enumerate([b"b", b"", library_bytes])
    )
    trailer = b"070701" + b"0" * 88 + b"0000000b00000000TRAILER!!!\0\0\0\0"
    (work / "p.rpm").write_bytes(
        b"\xed\xab\xee\xdb".ljust(96, b"\0") + headers + zstandard.compress(payload + trailer)
    )
    [library] = build_test_index(work / "p.rpm").objects(object="/usr/lib/link")
    assert sorted(map(os.path.basename, library.paths)) == ["a", "b", "link"]
