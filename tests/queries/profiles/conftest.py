"""One index of every recorded program, and both versions of perf."""

import os
import shutil
from pathlib import Path

import pytest

from tests.queries.profiles.programs import PROGRAMS, link
from tests.support import REPOSITORY, Workspace, build_test_index, require_tools, run_cidx, run_tool

BACKPORTED_PERF = Path(os.environ.get("CIDX_TEST_PERF", REPOSITORY / ".venv/perf-backports/perf"))
QUIET_BROWSER = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


@pytest.fixture(params=["system", "backported"])
def perf_version(request, monkeypatch):
    """Put each perf first on PATH in turn: the system's, and the 6.12 or later that .ci/install-perf installs."""
    require_tools("perf")
    if request.param == "backported":
        require_tools(str(BACKPORTED_PERF))
        monkeypatch.setenv("PATH", str(BACKPORTED_PERF.parent), prepend=os.pathsep)
        major, minor = run_tool("perf", "--version").split()[2].split(".")[:2]
        assert (int(major), int(minor)) >= (6, 12)


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("programs"))
    return {name: link(work, name) for name in PROGRAMS}


@pytest.fixture(scope="session")
def index(programs):
    return build_test_index(*programs.values())


@pytest.fixture(scope="module")
def browser():
    require_tools("chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_BROWSER)


@pytest.fixture
def open_output(browser, work):
    """Runs cidx, and opens the file that its last argument names. That must neither log an error nor make a request."""
    tab, events, urls = browser.new_page(), [], []
    for kind in ("console", "pageerror", "dialog"):
        tab.on(kind, lambda event: events.append(event))
    tab.on("request", lambda request: request.url in urls or events.append(request))

    def write_and_open(*arguments):
        assert run_cidx(*arguments, cwd=work.directory).status == 0
        urls.append((work / arguments[-1]).as_uri())
        tab.goto(urls[-1])
        return tab

    yield write_and_open
    tab.close()
    assert events == []
