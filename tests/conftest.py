"""Fixtures that every test directory shares."""

import os

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support", "tests.queries.cores.dumps")

from tests.support import SOURCES, Workspace, build_test_index  # noqa: E402

# Property tests draw the same examples in every run, and do not depend on the machine's load.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

KERNEL_BASE_ADDRESS = 0xFFFF_FFFF_8100_0000


@pytest.fixture(autouse=True)
def _no_default_database(monkeypatch):
    """Unset CIDX_DB, so that no test uses the developer's own index."""
    monkeypatch.delenv("CIDX_DB", raising=False)


@pytest.fixture
def work(tmp_path):
    """An empty directory to compile in."""
    return Workspace(tmp_path)


@pytest.fixture(scope="module")
def module_work(tmp_path_factory):
    """A directory to compile in, for inputs that the tests of one module share."""
    return Workspace(tmp_path_factory.mktemp("module"))


@pytest.fixture(scope="session")
def kernel(tmp_path_factory):
    """A program linked in the upper half of the address space, where stored addresses are negative."""
    work = Workspace(tmp_path_factory.mktemp("kernel"))
    flags = ["-O2", "-g", "-static", "-nostdlib", "-fno-pie", "-mcmodel=kernel", "-e", "main"]
    return work.run_gcc(
        *flags, f"-Wl,-Ttext-segment={KERNEL_BASE_ADDRESS:#x}", SOURCES / "inlined.c", out="kernel"
    )


@pytest.fixture(scope="session")
def kernel_db(kernel):
    return build_test_index(kernel).db


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


def _fail_if_skipped(report):
    """Turn a skip into a failure if CIDX_TESTS_MUST_RUN is set: CI installs every external tool."""
    if report.skipped and os.environ.get("CIDX_TESTS_MUST_RUN"):
        report.outcome, report.longrepr = "failed", f"skipped, though every test must run: {report.longrepr}"
    return report
