"""One crashing program and its index, which the tests of cores share."""

import pytest

from tests.queries.cores.dumps import FAULTS, OPTIMIZED, dump_core
from tests.support import Workspace, build_test_index


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """Linked statically, since indexing the C library with its debug information takes seconds."""
    return Workspace(tmp_path_factory.mktemp("faults")).run_gcc(
        *OPTIMIZED, "-static-pie", FAULTS, out="faults"
    )


@pytest.fixture(scope="session")
def index(program):
    return build_test_index(program)


@pytest.fixture(scope="session")
def threads_core(program):
    return dump_core(program, "threads")
