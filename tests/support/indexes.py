"""Building and querying an index in the test process, which is faster than running the command."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import cidx


def to_stored_address(address):
    """Convert an unsigned `address` to the signed value that SQLite stores."""
    return address - (1 << 64) if address >= 1 << 63 else address


def query_database(db, query, *parameters):
    """Return the rows of `query`, using only the standard library."""
    with closing(sqlite3.connect(f"{Path(db).resolve().as_uri()}?mode=rw", uri=True)) as connection:
        return connection.execute(query, parameters).fetchall()


def summarize_frames(frames):
    """Return (function, file base name, line) for each of `frames`."""
    return [(frame.function, frame.file and os.path.basename(frame.file), frame.line) for frame in frames]


class BuiltIndex:
    """A built database. It has the query methods of `cidx.open(db)`, and needs no closing."""

    def __init__(self, db, report=None):
        self.db = db
        self.report = report

    def __getattr__(self, method):
        if method.startswith("_"):
            raise AttributeError(method)

        def call_method(*args, **options):
            with cidx.open(self.db) as index:
                return getattr(index, method)(*args, **options)

        return call_method

    def lookup_address(self, address, **options):
        """Return the only Location of `address`."""
        return self.lookup_addresses([address], **options)[address]

    def lookup_addresses(self, addresses, **options):
        """Map each of `addresses` to its only Location."""
        hits = {}
        with cidx.open(self.db) as index:
            for address in addresses:
                results = index.where(address, **options)
                assert len(results) == 1 and hasattr(results[0], "frames"), results
                hits[address] = results[0]
        assert hits, "addresses is empty"
        return hits

    def sql(self, query, *parameters):
        return query_database(self.db, query, *parameters)

    def query_column(self, query, *parameters):
        """Return the first column of every row of `query`."""
        return [row[0] for row in self.sql(query, *parameters)]

    def query_value(self, query, *parameters):
        """Return the result of `query`, which must be one row of one column."""
        [(value,)] = self.sql(query, *parameters)
        return value


def build_test_index(*paths, db=None, jobs=1, **options):
    """Index `paths` into `db`, by default a new database under the first path's directory. None may fail."""
    db = db or Path(tempfile.mkdtemp(prefix="index-", dir=Path(paths[0]).parent)) / "cidx.db"
    report = cidx.build(list(paths), db=db, jobs=jobs, **options)
    assert not [outcome for outcome in report.outcomes if outcome.status == "failed"]
    return BuiltIndex(db, report)
