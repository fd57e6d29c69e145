"""Exporting relations into a directory, whose files are replaced only once all the new ones are complete."""

import os
import tempfile
from collections.abc import Sequence

from sqlalchemy import Table

from cidx.core.errors import BadRequest
from cidx.core.spelling import find_similar_names, format_suggestions
from cidx.queries.base.session import Session
from cidx.queries.export.records import ExportedRelation
from cidx.store.schema.define import list_public_relations

_PARQUET_MAGIC = b"PAR1"


def _select_relations(names: Sequence[str]) -> list[Table]:
    relations = {relation.name: relation for relation in list_public_relations()}
    for name in names:
        if name.lower() not in relations:
            suggestions = format_suggestions(find_similar_names(name, list(relations)))
            raise BadRequest(f'{name}: no such public relation; "cidx sql --schema" lists them{suggestions}')
    return [relations[name] for name in dict.fromkeys(map(str.lower, names or relations))]


def _check_replaceable(path: str) -> None:
    if os.path.isfile(path):
        with open(path, "rb") as file:
            if file.read(len(_PARQUET_MAGIC)) in (_PARQUET_MAGIC, b""):
                return
    if os.path.exists(path):
        raise BadRequest(f"{path} exists and is not a Parquet file; move it, or name another directory")


def export_relations(
    session: Session, directory: str, names: Sequence[str], object_ids: list[int] | None
) -> list[ExportedRelation]:
    """Write NAME.parquet in `directory` for each of `names`, or else for every public relation."""
    try:
        from cidx.queries.export.parquet import write_relations
    except ImportError as error:
        raise BadRequest(f"an export needs {error.name}: pip install 'cidx[parquet]'") from error
    paths = {
        relation: os.path.join(directory, f"{relation.name}.parquet") for relation in _select_relations(names)
    }
    if not directory or (os.path.exists(directory) and not os.path.isdir(directory)):
        raise BadRequest(f'"{directory}" is not a directory')
    for path in paths.values():
        _check_replaceable(path)
    try:
        os.makedirs(directory, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".cidx-", dir=directory) as scratch_directory:
            scratch_paths = {relation: os.path.join(scratch_directory, relation.name) for relation in paths}
            row_counts = write_relations(session, scratch_paths, object_ids)
            for relation, path in paths.items():
                os.replace(scratch_paths[relation], path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, directory) from error
    return [
        ExportedRelation(relation.name, path, row_counts[relation.name]) for relation, path in paths.items()
    ]
