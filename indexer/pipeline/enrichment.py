"""Adding to an indexed object the layers that are more complete in another indexed copy of its build.

This module imports SQLAlchemy, so a build imports it only when two objects share a build id.
"""

import sqlite3
from typing import Any

from sqlalchemy import bindparam, select

from cidx.core.errors import DecoderUnavailable
from cidx.indexer.model.objects import NO_IMAGE, BuildIdentity, Options
from cidx.indexer.pipeline.driver import Job, run_job
from cidx.indexer.storage.identity import (
    MatchKey,
    are_digests_compatible,
    find_matching_objects,
    read_object_state,
    select_debug_digests,
)
from cidx.indexer.storage.image_base import move_to_image_base, read_image_base, shift_addresses
from cidx.indexer.storage.instruction_pool import FormPool
from cidx.indexer.storage.layers import CODE, DEBUG, IMAGE, LayerSpec, LayerState, UpdatePlan, plan_update
from cidx.indexer.storage.line_overlay import reapply_imported_lines
from cidx.indexer.storage.loop_positions import update_loop_call_sites
from cidx.indexer.storage.object_metadata import (
    delete_problems,
    encode_digests,
    record_debug_path,
    record_problems,
    update_layer_columns,
    update_provenance,
)
from cidx.indexer.storage.removal import delete_rows, list_layer_tables
from cidx.indexer.storage.row_copy import copy_rows
from cidx.indexer.storage.slice_copies import list_slice_copies
from cidx.indexer.storage.stored_object import StoredObject
from cidx.isa.decoders.registry import get_decoder_name
from cidx.isa.model import DecoderChoice, Machine
from cidx.store.core_sql import Statement
from cidx.store.schema.catalog import objects, problems, provenance

_OBJECT_ROW = Statement(
    select(objects, provenance)
    .join_from(objects, provenance, provenance.c.object_id == objects.c.id, isouter=True)
    .where(objects.c.id == bindparam("object_id"))
)


class ObjectCopy:
    """A snapshot of what one index records about an object."""

    def __init__(self, connection: sqlite3.Connection, object_id: int, schema: str = "main") -> None:
        """`schema` is the name under which the writing connection sees the index of `connection`."""
        self.connection, self.id, self.schema = connection, object_id, schema
        cursor = _OBJECT_ROW.execute(connection, object_id=object_id)
        names = (description[0] for description in cursor.description)
        self.row: dict[str, Any] = dict(zip(names, cursor.fetchone(), strict=True))
        state = read_object_state(connection, object_id)
        self.digests, self.layers = state.digests, state.layers

    def make_match_key(self) -> MatchKey:
        row = self.row
        identity = BuildIdentity(row["sha256"], row["build_id"], row["code_digest"], self.digests)
        return MatchKey(identity, row["arch"], row["path"], self.layers.debug_grade)


def share_between_layouts(connection: sqlite3.Connection, object_id: int) -> set[int]:
    """Exchange debug information and symbols with the objects that have the same code in another layout.

    Return the ids of the objects that gained any.
    """
    key = ObjectCopy(connection, object_id).make_match_key()
    siblings = find_matching_objects(connection, key, ignore_layout=True)
    return _exchange_layers(connection, [(object_id, sibling.id) for sibling in siblings])


def share_between_slices(connection: sqlite3.Connection, object_id: int) -> set[int]:
    """As `share_between_layouts`, for the copies of a Mach-O image in different thin and universal files."""
    return _exchange_layers(connection, list_slice_copies(connection, object_id))


def _exchange_layers(connection: sqlite3.Connection, id_pairs: list[tuple[int, int]]) -> set[int]:
    enriched_ids = set()
    for first_id, second_id in id_pairs:
        for pair in ((first_id, second_id), (second_id, first_id)) if first_id != second_id else ():
            destination, source = (ObjectCopy(connection, copy_id) for copy_id in pair)
            # The source's file offsets do not apply to the destination.
            offered = source.layers._replace(image_grade=NO_IMAGE, is_lines_only=False)
            if (
                are_digests_compatible(destination.digests, source.digests, ignore_layout=True)
                and destination.layers.image_grade != NO_IMAGE
                and merge_layers(destination, source, offered)
            ):
                digests = select_debug_digests(source.digests) | destination.digests
                update_provenance(connection, destination.id, {"digests": encode_digests(digests)})
                enriched_ids.add(destination.id)
    return enriched_ids


def merge_layers(destination: ObjectCopy, source: ObjectCopy, offered: LayerState) -> bool:
    """Update `destination` from `source`, whose layers are `offered`. Return whether any layer was replaced."""
    connection, stored = destination.connection, destination.layers
    plan = plan_update(stored, offered)
    if not plan.layers:
        return False
    source_base = read_image_base(source.connection, source.id)
    if stored.image_grade == NO_IMAGE:
        move_to_image_base(connection, destination.id, source_base)
    distance = read_image_base(connection, destination.id) - source_base  # not 0 only if `source` is a PDB
    decoded = source if IMAGE in plan.layers or not stored.decoder else destination
    job = None if plan.copies_code else _make_code_job(destination, source, plan, decoded, distance)
    copies_code = plan.copies_code or (job is None and decoded is source and bool(offered.decoder))
    copied_layers = [layer for layer in plan.layers if layer is not CODE or copies_code]
    for layer in copied_layers:
        _copy_layer(destination, source, layer)
        shift_addresses(connection, destination.id, distance, layer.name)
    values = source.row | {
        "symbol_count": max(stored.symbol_count, offered.symbol_count),
        "indexed_at": max(destination.row["indexed_at"], source.row["indexed_at"]),
    }
    if job:
        values["decoder"] = _rebuild_code_layer(destination, job)
    update_layer_columns(connection, destination.id, plan.layers if job else copied_layers, values)
    with_lines = source if DEBUG in plan.layers else destination
    if (IMAGE in plan.layers) != (DEBUG in plan.layers) and with_lines.layers.debug_grade:
        record_debug_path(connection, destination.id, with_lines.row["path"], with_lines.row["sha256"])
    update_loop_call_sites(connection, destination.id)
    if job or copied_layers:
        reapply_imported_lines(connection, destination.id)
    return bool(job or copied_layers)


def _delete_layer(destination: ObjectCopy, layer: LayerSpec) -> None:
    delete_rows(destination.connection, destination.id, layer.name)
    delete_problems(destination.connection, destination.id, layer.problem_kinds)


def _copy_layer(destination: ObjectCopy, source: ObjectCopy, layer: LayerSpec) -> None:
    connection = destination.connection
    _delete_layer(destination, layer)
    copy_rows(connection, source.schema, source.id, destination.id, list_layer_tables(layer.name))
    copy_rows(connection, source.schema, source.id, destination.id, [problems], layer.problem_kinds)


def _rebuild_code_layer(destination: ObjectCopy, job: Job) -> str | None:
    """Replace the code layer with the rows of `job`, record its problems, and return its decoder."""
    connection, run = destination.connection, run_job(job)
    _delete_layer(destination, CODE)
    FormPool(connection).write(destination.id, run.batches, is_large=True)
    result = run.get_result()
    record_problems(connection, destination.id, result.problems)
    if any(problem.kind in CODE.problem_kinds for problem in result.problems):
        update_provenance(connection, destination.id, {"complete": 0})  # so that a later build decodes it
    return result.decoder


def _make_code_job(
    destination: ObjectCopy, source: ObjectCopy, plan: UpdatePlan, decoded: ObjectCopy, distance: int
) -> Job | None:
    """Return a job that makes the code layer from both copies, with the machine and decoder of `decoded`.

    Functions and graphs depend on code, symbols and lines together. Return None if the decoder is unavailable.
    `distance` is added to the addresses of `source`.
    """
    row = decoded.row
    machine = Machine(row["isa"], bool(row["big_endian"]), row["cpu"] or "") if row["isa"] else None
    choice = DecoderChoice("llvm" if (row["decoder"] or "").startswith("llvm") else "capstone")
    with_image, other = (source, destination) if IMAGE in plan.layers else (destination, source)
    try:
        if machine and with_image.layers.image_grade != NO_IMAGE:
            get_decoder_name(machine, choice)
    except DecoderUnavailable:
        return None
    combined = StoredObject(with_image.connection, with_image.id, machine, with_image=True)
    addition = StoredObject(other.connection, other.id, machine, with_image=False)
    if distance:
        addition.shift_addresses(distance)
    with_symbols = destination if destination.layers.symbol_count > source.layers.symbol_count else source
    combined.add_symbols(addition, is_preferred=other is with_symbols)
    if other is (source if DEBUG in plan.layers else destination):
        combined.line_starts = addition.line_starts
    return Job(
        [], None, False, None, Options(decoder=choice, lines_only=with_image.layers.is_lines_only), combined
    )
