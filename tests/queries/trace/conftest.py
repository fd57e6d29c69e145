"""Small programs to follow."""

import pytest

import cidx
from cidx.indexer.build.api import build_raw


@pytest.fixture
def open_index():
    """A function that opens an index, which is closed after the test."""
    indexes = []
    yield lambda db: indexes.append(cidx.open(db)) or indexes[-1]
    for index in indexes:
        index.close()


@pytest.fixture
def add_image(work):
    """A function that adds `code` to an index as a raw image, and returns the index's path."""

    def add(code, address, isa, name=None, **options):
        path = work / (name or f"{address:x}.bin")
        path.write_bytes(code)
        assert not build_raw([(path, address)], isa, work / "cidx.db", jobs=1, **options).failed
        return work / "cidx.db"

    return add


@pytest.fixture
def assemble_flat(work):
    """A function that assembles semicolon-separated `statements` with LLVM, and returns the code bytes."""

    def assemble(triple, statements, features=""):
        source = work.write("flat.s", statements.replace(";", "\n"))
        unit = work.assemble(triple, f"-mattr={features}", source)
        flat = work.run_objcopy(unit, "-O", "binary", "-j", ".text", out="flat.bin", tool="llvm-objcopy-19")
        return flat.read_bytes()

    return assemble
