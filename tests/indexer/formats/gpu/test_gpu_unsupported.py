"""Input that the GPU readers do not support is a row in `problems`, and dependent values are null."""

import struct

import pytest

from tests.indexer.formats.gpu.gpu_tools import compile_cuda, compile_hsaco
from tests.support import build_test_index, find_elf_section

PROBLEMS = "SELECT kind, message FROM problems"
CUBIN_KIND = 2


@pytest.fixture(scope="module")
def cubin(module_work):
    return compile_cuda(module_work, "-cubin", "-lineinfo", "-arch=sm_80", out="nest.cubin")


@pytest.fixture(scope="module")
def code_object(module_work):
    return compile_hsaco(module_work, "gfx942").read_bytes()


def index_bytes(work, data):
    (work / "input").write_bytes(data)
    return build_test_index(work / "input")


def pack_fatbin(payload, kind=CUBIN_KIND, version=1):
    entry = struct.pack("<H2xIQI8xI8xQ8xQ", kind, 64, len(payload), 0, 80, 0, 0) + payload
    return struct.pack("<IHHQ", 0xBA55ED50, version, 16, len(entry)) + entry


def pack_bundle(*payloads):
    name = b"hipv4-amdgcn-amd-amdhsa--gfx942"
    header = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(payloads))
    offset = len(header) + len(payloads) * (24 + len(name))
    for payload in payloads:
        header += struct.pack("<QQQ", offset, len(payload), len(name)) + name
        offset += len(payload)
    return header + b"".join(payloads)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"kind": 0x400}, "unknown kind 0x400"), ({"version": 7}, "unknown version 7"), ({}, "magic 3f3f3f3f")],
)
def test_unknown_fatbin_entry_is_reported(work, cubin, fields, cause):
    ptx = pack_fatbin(b".version", kind=1)
    index = index_bytes(work, pack_fatbin(b"????????", **fields) + ptx + pack_fatbin(cubin.read_bytes()))
    assert [(kind, cause in message) for kind, message in index.sql(PROBLEMS)] == [("unsupported", True)]
    assert "nest" in index.query_column("SELECT name FROM kernels")


def test_unknown_bundle_entry_is_reported_and_bitcode_is_not(work, code_object):
    index = index_bytes(work, pack_bundle(b"BC\xc0\xde....", b"????????", code_object))
    [(kind, message)] = index.sql(PROBLEMS)
    assert kind == "unsupported" and "input:1:gfx942" in message


def test_unknown_cubin_attribute_format_gives_null_resources(work, cubin):
    data = bytearray(cubin.read_bytes())
    data[find_elf_section(cubin, ".nv.info.nest").file_offset] = 9
    index = index_bytes(work, data)
    message = index.query_value("SELECT message FROM problems WHERE kind = 'unsupported'")
    assert ".nv.info.nest" in message and "format 9" in message
    query = "SELECT argument_bytes, spills, registers > 0 FROM kernels WHERE name = 'nest'"
    assert index.sql(query) == [(None, None, 1)]


def test_amd_count_of_another_type_is_null(work, code_object):
    value_offset = code_object.index(b".sgpr_count") + len(".sgpr_count")
    msgpack_true = b"\xc3"
    index = index_bytes(work, code_object[:value_offset] + msgpack_true + code_object[value_offset + 1 :])
    [(kind, message)] = index.sql(PROBLEMS)
    assert kind == "unsupported" and ".sgpr_count of nest.kd" in message
    assert index.query_column("SELECT name FROM kernels WHERE scalar_registers IS NULL") == ["nest"]


def test_amd_code_object_version_2_is_reported(work):
    note = '.section .note, "a", @note\n.long 4, 8, 1\n.asciz "AMD"\n.long 2, 1\n.text\ns_endpgm'
    index = build_test_index(work.assemble("amdgcn-amd-amdhsa", "-mcpu=gfx900", work.write("v2.s", note)))
    [(kind, message)] = index.sql(PROBLEMS)
    assert kind == "unsupported" and "version 2" in message
