"""Importing external control-flow graphs. The indexer's modules are loaded on first call."""

import os
from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING

from cidx.queries.base.selection import ObjectSpec, Selector, require_single_object, select_objects
from cidx.queries.base.session import SessionPool, format_json_array
from cidx.store.connection import StrPath, resolve_database_path

if TYPE_CHECKING:
    from cidx.indexer.imports.model import (
        Graph,
        GraphBlock,
        GraphEdge,
        GraphFunction,
        ImportedGraph,
    )


def select_import_target(db: str, selector: Selector, may_be_graph: bool) -> int:
    from cidx.indexer.imports.cfg.layout import IMPORT_TARGETS

    with closing(SessionPool(db)) as pool, pool.acquire_session() as session:
        values = {
            "values": format_json_array(select_objects(session, selector, by_address=True)),
            "may_be_graph": may_be_graph,
        }
        return require_single_object(
            session, session.fetch_column(IMPORT_TARGETS.sql, values), "as the target of this import"
        )


def _write_graph(db: str, name: str, path: str, graph: "Graph", selector: Selector) -> "ImportedGraph":
    from cidx.indexer.imports.cfg.layout import layout_functions
    from cidx.indexer.imports.cfg.writer import classify_edges, store_graph
    from cidx.indexer.imports.input_text import prefix_input_errors
    from cidx.indexer.storage.history.policy import open_object_transaction
    from cidx.migrations.creation import ensure_index
    from cidx.store.permissions import choose_index_mode

    with prefix_input_errors(name):
        functions, flow = layout_functions(graph), classify_edges(graph)
        binary_id = select_import_target(db, selector, may_be_graph=False) if any(selector) else None
        ensure_index(db, choose_index_mode(db, [name]))
        with open_object_transaction(db, [binary_id] if binary_id else []) as connection:
            return store_graph(connection, path, functions, flow, binary_id)


def import_cfg(
    file: StrPath,
    db: StrPath | None = None,
    *,
    object: ObjectSpec = None,
    label: str | None = None,
    target: str | None = None,
) -> "ImportedGraph":
    """Import a dot file and find its loops, creating the index if there is none.

    `object`, `label` and `target` select the indexed binary that the graph describes.
    """
    from cidx.indexer.imports.cfg.dot_reader import read_dot
    from cidx.indexer.imports.input_text import prefix_input_errors, read_text

    name = os.fspath(file)
    with prefix_input_errors(name):
        graph = read_dot(
            read_text(name), "graph" if name == "-" else os.path.basename(name).partition(".")[0]
        )
    # Standard input has no path, so a later import replaces the graph by its first function's name.
    path = graph.functions[0].name if name == "-" and graph.functions else os.path.abspath(name)
    return _write_graph(resolve_database_path(db), name, path, graph, Selector(object, label, target))


def import_graph(
    functions: "Iterable[GraphFunction]",
    blocks: "Iterable[GraphBlock]",
    edges: "Iterable[GraphEdge]",
    db: StrPath | None = None,
    *,
    name: str | None = None,
    object: ObjectSpec = None,
    label: str | None = None,
    target: str | None = None,
) -> "ImportedGraph":
    """Import a graph given as records, with the options of `import_cfg`.

    It replaces any graph with the same `name`, which defaults to the name of the first function.
    """
    from cidx.indexer.imports.model import Graph

    graph = Graph(list(functions), list(blocks), list(edges))
    name = name or next((function.name for function in graph.functions), "graph")
    return _write_graph(resolve_database_path(db), name, name, graph, Selector(object, label, target))
