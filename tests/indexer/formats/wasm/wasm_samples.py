"""Compiling and editing WebAssembly modules."""

from tests.support import SOURCES

SOURCE = SOURCES / "divide.c"


def compile_wasm(work, *flags, target="wasm32", link_flags=("--build-id",), out="divide.wasm"):
    """Compile and link with separate commands, since clang would run wasm-opt if that is installed."""
    unit = work.run_clang(f"--target={target}", "-g", "-O1", "-c", *flags, SOURCE, out=f"{out}.o")
    return work.compile("wasm-ld-19", f"-m{target}", "--no-entry", *link_flags, unit, out=out)


def strip_wasm(work, module, out, option="--strip-all"):
    return work.run_objcopy(module, option, out=out, tool="llvm-objcopy-19")


def encode_uleb(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + encode_uleb(value >> 7)


def encode_vector(contents):
    return encode_uleb(len(contents)) + contents


def encode_custom_section(name, contents):
    return b"\0" + encode_vector(encode_vector(name.encode()) + contents)


def add_debug_link(module, url):
    section = encode_custom_section("external_debug_info", encode_vector(url.encode()))
    module.write_bytes(module.read_bytes() + section)
