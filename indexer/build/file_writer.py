"""Writing a file and its members into the index atomically."""

from collections.abc import Iterator
from contextlib import contextmanager

from cidx.core.errors import BadInput
from cidx.core.package_paths import PACKAGE_KIND
from cidx.indexer.build.inputs import Entry
from cidx.indexer.build.object_writer import ObjectWriter, open_savepoint
from cidx.indexer.build.outcome_builder import OutcomeBuilder
from cidx.indexer.model.objects import ProbeResult, Problem
from cidx.indexer.report import Outcome
from cidx.indexer.storage import catalog
from cidx.indexer.storage.identity import IndexedObjectState, find_existing_object
from cidx.indexer.storage.object_metadata import delete_problems, record_problems
from cidx.indexer.storage.removal import delete_object
from cidx.indexer.storage.slice_copies import list_slice_copies

_BUILD_COUNT = "SELECT count(*) FROM objects WHERE build_id = ?"
_HAS_LINES = "SELECT has_lines FROM objects WHERE id = ?"
_MEMBERS_WITH_LINES = "SELECT name FROM objects WHERE parent_id = ? AND has_lines"
_UPDATE_COMPLETE = """
UPDATE _provenance SET complete = :has_all_members
  AND NOT EXISTS (SELECT 1 FROM problems WHERE object_id = :id AND kind IN ('member', 'no_decoder'))
  AND NOT EXISTS (SELECT 1 FROM objects o CROSS JOIN _provenance v ON v.object_id = o.id
                  WHERE o.parent_id = :id AND NOT v.complete)
WHERE object_id = :id
"""


class FileWriter:
    """Writes one file. A member that fails is omitted and recorded as a problem of its parent."""

    def __init__(
        self, object_writer: ObjectWriter, written_ids: set[int], scratch_directory: str | None
    ) -> None:
        """`written_ids` collects the objects that the open transaction has written."""
        self._connection, self._object_writer = object_writer.connection, object_writer
        self._written_ids, self._scratch_directory = written_ids, scratch_directory
        self._outcome = OutcomeBuilder()

    def write_file(self, entry: Entry, label: str | None) -> Outcome:
        probe_result, paths = entry.probe_result, entry.paths
        existing = find_existing_object(self._connection, probe_result, None)
        with self._write_atomically(probe_result, existing, None) as object_id:
            self._write_with_members(object_id, probe_result, existing)
            content = catalog.FileState(probe_result.size, probe_result.identity.sha256, entry.stat_signature)
            if self._scratch_directory:
                from cidx.indexer.storage.package_files import strip_scratch_directory

                strip_scratch_directory(self._connection, object_id, self._scratch_directory)
            replaced_ids = catalog.assign_paths(self._connection, object_id, paths, content, label)
            for replaced_id in replaced_ids:
                catalog.update_object_state(self._connection, replaced_id)
            # A file that is not a package may have replaced one.
            if entry.packaged_paths is not None or (replaced_ids and probe_result.kind != PACKAGE_KIND):
                from cidx.indexer.storage.package_files import retire_packaged_paths

                retire_packaged_paths(self._connection, paths, entry.packaged_paths or ())
            self._share_debug_information(object_id, probe_result)
        return self._outcome.make_outcome(probe_result.path, object_id, existing, paths, replaced_ids)

    @contextmanager
    def _write_atomically(
        self, probe_result: ProbeResult, existing: IndexedObjectState | None, parent_id: int | None
    ) -> Iterator[int]:
        """Yield the object's id, and undo its writes on failure.

        A new object is deleted instead of rolled back, because a savepoint copies each changed page.
        """
        if existing:
            with open_savepoint(self._connection):
                yield existing.id
            return
        object_id = self._object_writer.create_object(probe_result, parent_id)
        try:
            yield object_id
        except BadInput:
            delete_object(self._connection, object_id)
            raise

    def _write_with_members(
        self, object_id: int, probe_result: ProbeResult, existing: IndexedObjectState | None
    ) -> None:
        connection = self._connection
        self._written_ids.add(object_id)
        self._object_writer.write_object(object_id, probe_result, existing, self._outcome)
        problems = list(probe_result.problems)
        for member in probe_result.members:
            existing_member = find_existing_object(connection, member, object_id) if existing else None
            try:
                with self._write_atomically(member, existing_member, object_id) as member_id:
                    self._write_with_members(member_id, member, existing_member)
            except BadInput as error:
                problems.append(Problem("member", f"{member.name} was left out: {error}"))
        if probe_result.members or probe_result.kind == PACKAGE_KIND:
            delete_problems(connection, object_id, ["member"])
        record_problems(connection, object_id, problems)
        self._outcome.problems += problems
        connection.execute(
            _UPDATE_COMPLETE, {"id": object_id, "has_all_members": probe_result.has_all_members}
        )

    def _share_debug_information(self, object_id: int, probe_result: ProbeResult) -> None:
        """Share lines and symbols between copies of one build: after patchelf, or in several universal binaries."""
        connection, build_id = self._connection, probe_result.identity.build_id
        is_macho = probe_result.columns.get("format") == "macho"
        if is_macho and not list_slice_copies(connection, object_id):
            return
        if not is_macho and (not build_id or connection.execute(_BUILD_COUNT, [build_id]).fetchone() == (1,)):
            return
        from cidx.indexer.pipeline import enrichment  # imports SQLAlchemy

        share = enrichment.share_between_slices if is_macho else enrichment.share_between_layouts
        enriched_ids = share(connection, object_id)
        self._written_ids |= enriched_ids
        if object_id in enriched_ids and connection.execute(_HAS_LINES, [object_id]).fetchone() == (1,):
            self._outcome.mark_has_lines(probe_result.name)
        for (name,) in connection.execute(_MEMBERS_WITH_LINES, [object_id]):
            self._outcome.mark_has_lines(name)
