"""Updates to the rows of a format 1 index whose values format 2 defines differently, one module per topic.

They run after the format 2 definitions are applied, when only the views that format 2 redefines exist.
"""

import sqlite3

from cidx.indexer.upgrade.catalog import migrate_catalog
from cidx.indexer.upgrade.gpu import migrate_gpu_rows
from cidx.indexer.upgrade.graphs import migrate_graphs
from cidx.indexer.upgrade.names import migrate_names
from cidx.indexer.upgrade.number_lists import migrate_number_lists


def migrate_format_1_rows(connection: sqlite3.Connection) -> None:
    migrate_number_lists(connection)
    migrate_catalog(connection)
    migrate_names(connection)
    migrate_gpu_rows(connection)
    migrate_graphs(connection)
