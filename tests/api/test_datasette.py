"""The Datasette plugin, in a real Datasette."""

import asyncio
import re
import shutil
import sqlite3
import tomllib
from contextlib import closing

import pytest
from datasette.app import Datasette
from datasette.plugins import pm

from cidx import datasette_plugin, models
from tests.support import REPOSITORY, get_symbol_address


@pytest.fixture
def fetch_pages(work, kernel_db):
    """A function that returns the pages of a Datasette that serves the index `cidx` and the database `other`."""
    with closing(sqlite3.connect(work / "other.db")) as connection:
        connection.executescript("CREATE TABLE _lines (address); INSERT INTO _lines VALUES (4096);")
    paths = [shutil.copy(kernel_db, work / "cidx.db"), work / "other.db"]

    async def fetch(urls, metadata):
        datasette = Datasette(list(map(str, paths)), metadata=metadata)
        await datasette.invoke_startup()
        responses = [await datasette.client.get(url) for url in urls]
        assert [response.status_code for response in responses] == [200] * len(urls)
        return [response.text for response in responses]

    # An installation from before the entry point was declared does not load the plugin.
    if not pm.is_registered(datasette_plugin):
        pm.register(datasette_plugin)
    return lambda *urls, metadata=None: asyncio.run(fetch(urls, metadata))


def list_linked_relations(page, database):
    return set(re.findall(rf'href="/{database}/(\w+)"', page))


def test_entry_point_names_the_plugin():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    assert list(project["entry-points"]["datasette"].values()) == [datasette_plugin.__name__]


def test_page_of_instructions_shows_addresses_and_bytes_in_hex(fetch_pages, kernel):
    [page] = fetch_pages("/cidx/instructions?inlined_function=inner&mnemonic=nop")
    cells = dict(re.findall(r'<td class="col-(\w+)[^>]*>([^<]*)<', page))
    assert (cells["address"], cells["bytes"]) == (hex(get_symbol_address(kernel, "probe")), "90")
    assert "the innermost inlined function" in page


def test_every_public_relation_has_a_page_and_no_private_one_is_listed(fetch_pages):
    front_page, database_page, *_ = fetch_pages(
        "/", "/cidx", *(f"/cidx/{name}?_size=2&_nosuggest=1" for name in models.MODELS)
    )
    assert list_linked_relations(database_page, "cidx") == set(models.MODELS)
    assert set() < list_linked_relations(front_page, "cidx") < set(models.MODELS)


def test_other_databases_and_the_users_metadata_are_respected(fetch_pages):
    metadata = {
        "databases": {"cidx": {"tables": {"scopes": {"allow": False}, "files": {"description": "mine"}}}}
    }
    pages = fetch_pages("/other", "/other/_lines", "/cidx", "/cidx/files", metadata=metadata)
    assert "_lines" in list_linked_relations(pages[0], "other") and ">4096<" in pages[1]
    assert "scopes" not in list_linked_relations(pages[2], "cidx") and "mine" in pages[3]
