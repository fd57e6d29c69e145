"""Code objects inside bundles and host files, and the ways to name them."""

import random
import struct
import zlib
from urllib.parse import quote

import pytest
import zstandard

import cidx
from cidx.core.gpu_names import parse_uri
from cidx.indexer.binary import compression
from cidx.indexer.build.api import build_bytes
from tests.indexer.formats.gpu.gpu_tools import compile_hip, compute_sha256
from tests.support import build_test_index, run_cidx

TARGETS = ["gfx1100", "gfx90a:xnack-"]
MODELS = [f"--offload-arch={target}" for target in TARGETS]
MEMBERS = (
    "SELECT target, container_offset, size, sha256 FROM objects WHERE target IS NOT NULL ORDER BY member"
)


@pytest.fixture(scope="module")
def bundle(module_work):
    return compile_hip(module_work, "--cuda-device-only", *MODELS, out="k.hipfb")


@pytest.fixture(scope="module")
def unbundled(module_work, bundle):
    """The digests of the members, as clang's own tool extracts them."""
    for target in TARGETS:
        options = [
            f"--targets=hipv4-amdgcn-amd-amdhsa--{target}",
            f"--input={bundle}",
            f"--output={target}.co",
        ]
        module_work.run("clang-offload-bundler-19", "--unbundle", "--type=o", *options)
    return [compute_sha256((module_work / f"{target}.co").read_bytes()) for target in TARGETS]


def compile_host_objects(work, *flags):
    renames = ["-Dnest=nest2", "-Dscratch=scratch2", "-Dcallee=callee2", "-cuid=2"]
    return [
        compile_hip(work, *MODELS, *flags, "-fPIC", "-c", *extra_flags, out=f"{len(extra_flags)}.o")
        for extra_flags in ([], renames)
    ]


@pytest.fixture(scope="module")
def objects(module_work):
    return compile_host_objects(module_work)


@pytest.fixture(scope="module")
def library(module_work, objects):
    return module_work.run_clang("-shared", *objects, out="lib k.so")


@pytest.fixture(scope="module")
def index(library):
    return build_test_index(library, jobs=2)


def compress_bundle(data, version, method):
    stream = zstandard.compress(data) if method else zlib.compress(data)
    layout = {1: "<I", 2: "<II", 3: "<QQ"}[version]
    total = [16 + struct.calcsize(layout) + len(stream)] * (version > 1)
    return (
        b"CCOB"
        + struct.pack("<HH", version, method)
        + struct.pack(layout, *total, len(data))
        + bytes(8)
        + stream
    )


def test_members_of_a_bundle_are_those_that_clang_extracts(bundle, unbundled):
    assert [(row[0], row[3]) for row in build_test_index(bundle).sql(MEMBERS)] == list(
        zip(TARGETS, unbundled, strict=True)
    )


@pytest.mark.parametrize("method", [0, 1])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_compressed_bundles_in_sequence(bundle, unbundled, work, version, method):
    compressed = compress_bundle(bundle.read_bytes(), version, method)
    (work / "c.hipfb").write_bytes((compressed + bytes(-len(compressed) % 4096)) * 2)
    index = build_test_index(work / "c.hipfb")
    assert [(row[1], row[3]) for row in index.sql(MEMBERS)] == [(None, digest) for digest in unbundled * 2]
    assert len(index.kernels("nest")) == 4


def test_compressed_bundle_is_not_decompressed_for_each_member(work, monkeypatch):
    library = work.run_clang("-shared", *compile_host_objects(work, "--offload-compress"), out="libk.so")
    decompressions, decompress = [], compression.CompressedBlob._iter_decompressed
    monkeypatch.setattr(
        compression.CompressedBlob,
        "_iter_decompressed",
        lambda *arguments: decompressions.append(1) or decompress(*arguments),
    )
    assert [row[:2] for row in build_test_index(library).sql(MEMBERS)] == [
        (target, None) for target in TARGETS * 2
    ]
    assert len(decompressions) == 4  # two bundles, each once to probe it and once to index it
    assert len(build_test_index(library, jobs=2).kernels()) == 8


def test_library_has_a_child_at_the_offset_of_each_code_object(library, index):
    data, rows = library.read_bytes(), index.sql(MEMBERS)
    assert [row[0] for row in rows] == TARGETS * 2
    for _, offset, size, digest in rows:
        assert (
            data[offset : offset + 4] == b"\x7fELF" and compute_sha256(data[offset : offset + size]) == digest
        )
    assert index.query_value("SELECT sha256 FROM objects WHERE parent_id IS NULL") == compute_sha256(data)


def test_children_are_selected_by_names_globs_and_targets(index):
    assert [kernel.name for kernel in index.kernels(object="lib k.so:2:gfx1100")] == ["nest2", "scratch2"]
    assert (
        len(index.kernels(object="*:gfx90a*")) == len(index.kernels(object="lib k.so", target="gfx90a")) == 4
    )
    assert {kernel.target for kernel in index.kernels(target="gfx1*")} == {"gfx1100"}
    with pytest.raises(cidx.UnknownObject, match="gfx1100, gfx90a:xnack-"):
        index.kernels(target="gfx90")
    with pytest.raises(cidx.AmbiguousObject):
        index.line_map(target="gfx1100")


def test_builds_filtered_by_target_add_up_to_the_full_build(library, index, work):
    assert run_cidx("build", library, "--target", "gfx90a", "--db", work / "n.db").status == 0
    narrow = build_test_index(library, db=work / "n.db", target="gfx90a")
    assert [row[0] for row in narrow.sql(MEMBERS)] == ["gfx90a:xnack-"] * 2
    [outcome] = build_test_index(library, db=narrow.db).report.outcomes
    assert (outcome.status, outcome.objects) == ("enriched", 2)
    assert narrow.sql(MEMBERS) == index.sql(MEMBERS)


def test_target_skips_files_for_other_models(bundle, unbundled, work):
    report = cidx.build([bundle, bundle.with_name("gfx1100.co")], db=work / "n.db", target="sm_*")
    assert [outcome.status for outcome in report.outcomes] == ["skipped", "skipped"]


def test_build_warns_when_its_own_files_have_no_code_for_the_target(library, work):
    def capture_notices(path):
        return run_cidx("build", path, "--target", "gfx90a", "--db", work / "n.db").stderr

    assert "no GPU code" not in capture_notices(library)
    assert "no GPU code is for gfx90a" in capture_notices(
        work.run_gcc(work.write("a.c", "int main(void) {}"))
    )


def test_uri_names_a_member_of_an_indexed_library(library, index):
    _, offset, size, digest = index.sql(MEMBERS)[2]
    for fields in (
        f"#offset={offset}&size={size}",
        f"?size=0{size:o}&offset={offset:#x}",
        f"#offset={offset}",
    ):
        assert [
            member.sha256 for member in index.objects(object=f"file://{quote(str(library))}{fields}")
        ] == [digest]
    with pytest.raises(cidx.UnknownObject):
        index.objects(object=f"{library.as_uri()}#offset={offset}&size={size + 1}")


def test_uri_names_a_code_object_in_an_archive(module_work, objects):
    module_work.run("ar", "rc", "k.a", *objects)
    archive = module_work / "k.a"
    offset = archive.read_bytes().rindex(b"\x7fELF\2\1\1\x40")
    kernels = build_test_index(archive).kernels(object=f"{archive.as_uri()}#offset={offset}")
    assert [(kernel.name, kernel.target) for kernel in kernels] == [
        ("nest2", TARGETS[1]),
        ("scratch2", TARGETS[1]),
    ]


def test_build_of_a_uri_indexes_only_that_part(library, index, work):
    _, offset, size, digest = row = index.sql(MEMBERS)[1]
    uri = f"file://lib%20k.so#offset={offset:#x}&size={size}"
    options = {"cwd": library.parent, "env": {"CIDX_DB": str(work / "u.db")}}
    assert run_cidx("build", uri, **options).status == 0
    assert "1 unchanged" in run_cidx("build", uri, **options).stderr
    [record] = run_cidx("objects", "--format", "json", **options).records
    assert (record["sha256"], record["target"], record["container_offset"]) == (digest, row[0], hex(offset))
    assert run_cidx("where", "nest", "-o", uri, "--format", "json", **options).records[0]["symbol"] == "nest"


@pytest.mark.parametrize("fields", ["offset=x", "offset=-1", "start=1", "size=09", f"offset={1 << 63}"])
def test_malformed_uri_is_rejected(fields):
    with pytest.raises(cidx.BadRequest, match="looks like"):
        parse_uri(f"file://a.so#{fields}")


def test_uris_that_cannot_be_read_fail_with_their_cause(library, work):
    uris = [
        "memory://12#offset=0x20&size=4",
        f"{library.as_uri()}#offset=4&size={1 << 40}",
        "file://none#offset=4",
    ]
    failed = cidx.build(uris, db=work / "u.db").failed
    for outcome, cause in zip(failed, ["another process", "past the end", "No such file"], strict=True):
        assert cause in outcome.message


def test_truncated_bundle_keeps_its_complete_members(bundle, work):
    (work / "t.hipfb").write_bytes(bundle.read_bytes()[:-100])
    index = build_test_index(work / "t.hipfb")
    assert [row[0] for row in index.sql(MEMBERS)] == TARGETS[:1]
    assert "gfx90a:xnack- lies past the end" in index.report.failed[0].problems[0]


def test_damaged_headers_give_an_outcome_and_no_exception(bundle, work):
    generator, statuses = random.Random(5), set()
    for data in [bundle.read_bytes(), compress_bundle(bundle.read_bytes(), 2, 1)] * 20:
        damaged = bytearray(data)
        damaged[generator.randrange(4, 200)] = generator.randrange(256)
        statuses |= {outcome.status for outcome in build_bytes(damaged, "d", db=work / "d.db").outcomes}
    assert {"failed", "indexed"} <= statuses
