"""A process that indexes objects sequentially retains no memory for the finished ones."""

import gc
import tracemalloc

import pytest

import cidx

ALLOWED_BYTES = 100_000


@pytest.fixture(scope="module")
def large(module_work):
    """Large enough to be shared among workers, so that its columns are pickled."""
    lines = [f"int f{n}(int x) {{ while (x > {n}) x = g(x) + {n}; return x; }}" for n in range(6000)]
    return module_work.run_gcc(
        "-g", "-shared", "-fPIC", module_work.write("a.c", "\n".join(["int g(int);", *lines]))
    )


@pytest.mark.parametrize("jobs", [1, 2])
def test_build_and_lookups_leak_no_memory(work, large, jobs):
    def build_and_query(number):
        assert cidx.build(large, work / f"{number}.db", jobs=jobs).outcomes[0].instructions > 50_000
        with cidx.open(work / f"{number}.db") as index:
            assert index.where_many(range(0x40000, 0x48000))
        gc.collect()

    build_and_query(0)
    tracemalloc.start()
    try:
        build_and_query(1)
        before = tracemalloc.get_traced_memory()[0]
        build_and_query(2)
        assert tracemalloc.get_traced_memory()[0] - before < ALLOWED_BYTES
    finally:
        tracemalloc.stop()
