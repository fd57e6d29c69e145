"""Resolving the paths that a user gives to a list of distinct files."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cidx.core.errors import BadInput
from cidx.core.file_references import FileReference, ReferenceReader
from cidx.core.gpu_names import FILE_SCHEME, MEMORY_SCHEME, FilePart, parse_uri
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.formats import archive
from cidx.indexer.report import Outcome

if TYPE_CHECKING:
    from cidx.indexer.build.build_id_search import BuildIdSearch

_INTERMEDIATE_SUFFIXES = (".o", ".obj", ".lo", ".a", ".rlib")


@dataclass
class FoundFile:
    paths: list[str]  # absolute; the first is not a symlink, if any such path is known
    status: os.stat_result
    is_named: bool  # named by the user, not found by a directory walk
    name: str | None = None  # the name that it had, if it is a cached copy under another name


def _get_file_size(path: str) -> int | None:
    return os.path.getsize(path) if os.path.isfile(path) else None


class FileFinder:
    def __init__(
        self,
        include_intermediates: bool,
        get_search: "Callable[[], BuildIdSearch]",
        read_references: ReferenceReader | None,
        is_index_file: Callable[[str], bool],
    ) -> None:
        """`is_index_file` takes a resolved path. Such a file is never opened: closing it would release its locks."""
        self._include_intermediates, self._get_search = include_intermediates, get_search
        self._read_references, self._is_index_file = read_references, is_index_file
        self.missing_references: list[tuple[FileReference, str]] = []  # each with the cause
        self._files: dict[tuple[int, int], FoundFile] = {}
        self.outcomes: list[Outcome] = []
        self.parts: list[FilePart] = []  # the byte ranges of files that URIs name

    def find_files(self, paths: Iterable[str], with_dependencies: bool) -> list[FoundFile]:
        for path in map(os.path.abspath, self._resolve_uris(paths)):
            if os.path.isdir(path):
                for file_path in self._walk_directory(path):
                    self._add_file(file_path, False)
            elif not self._add_referenced_files(path):
                self._add_file(path, True)
        if with_dependencies:
            self._add_dependencies()
        for file in self._files.values():
            file.paths = sorted(
                dict.fromkeys(file.paths + [os.path.realpath(path) for path in file.paths]),
                key=os.path.islink,
            )
        self.parts = [part for part in self.parts if not self._is_index_file(os.path.realpath(part.path))]
        return [file for file in self._files.values() if not any(map(self._is_index_file, file.paths))]

    def _add_dependencies(self) -> None:
        from cidx.indexer.build.dependencies import DependencyResolver

        resolver, missing_names = DependencyResolver(self._is_readable_input), set()
        for path in [file.paths[0] for file in self._files.values()]:
            for dependency in resolver.iter_dependencies(path):
                if dependency.path:
                    self._add_file(dependency.path, True)
                elif dependency.name not in missing_names:
                    missing_names.add(dependency.name)
                    message = f"not found, and {dependency.needed_by} needs it"
                    self.outcomes.append(Outcome(dependency.name, "skipped", message))

    def _is_readable_input(self, path: str) -> bool:
        return os.path.isfile(path) and not self._is_index_file(os.path.realpath(path))

    def _add_referenced_files(self, path: str) -> bool:
        """Add the files that the input at `path` names, and return whether it is such an input."""
        if self._read_references is None or not self._is_readable_input(path):
            return False
        try:
            references = self._read_references(path)
            if references is None:
                return False
            references = list(references)
        except (OSError, BadInput) as error:
            self._record_failure(path, getattr(error, "strerror", error))
            return True
        if not references:
            self.outcomes.append(Outcome(path, "skipped", "it names no files to index"))
        for reference in references:
            if not self._is_index_file(os.path.realpath(reference.path.replace("\0", ""))):
                self.add_reference(reference)
        return True

    def add_reference(self, reference: FileReference) -> None:
        from cidx.indexer.build.references import get_reference_name, locate_reference  # imports pyelftools

        try:
            for path in locate_reference(reference, self._get_search()):
                self._add_file(os.path.abspath(path), True, get_reference_name(reference, path))
        except BadInput as error:
            self.missing_references.append((reference, str(error)))

    def _resolve_uris(self, operands: Iterable[str]) -> Iterator[str]:
        """Yield the file path of each operand. A URI for part of a file is added to `parts` instead."""
        for operand in dict.fromkeys(operands):
            if operand.startswith(MEMORY_SCHEME):
                self._record_failure(
                    operand,
                    "the object is in another process's memory; index a copy, or its bytes with build_bytes",
                )
            elif not operand.startswith(FILE_SCHEME):
                yield operand
            elif (part := parse_uri(operand)).offset or part.size not in (None, _get_file_size(part.path)):
                self.parts.append(part)
            else:
                yield part.path

    def _walk_directory(self, root: str) -> Iterator[str]:
        """Yield the files under `root`.

        Directory symlinks are not followed, so the walk stays in `root` and terminates.
        """
        for directory, subdirectories, names in os.walk(
            root, onerror=lambda error: self._record_failure(error.filename, error.strerror)
        ):
            subdirectories.sort()
            for name in sorted(names):
                if self._include_intermediates or not name.endswith(_INTERMEDIATE_SUFFIXES):
                    yield os.path.join(directory, name)

    def _record_failure(self, path: str, cause: object) -> None:
        self.outcomes.append(Outcome(path, "failed", str(cause)))

    def _add_file(self, path: str, is_named: bool, name: str | None = None) -> None:
        try:
            status = os.stat(path)
            if not stat.S_ISREG(status.st_mode):
                self.outcomes.append(Outcome(path, "skipped", "not a regular file", is_named=is_named))
                return
            key = (status.st_dev, status.st_ino)
            if key not in self._files and path.endswith(".a") and self._add_thin_members(path):
                return
        except (OSError, BadInput) as error:
            if isinstance(error, OSError) and os.path.islink(path) and not os.path.exists(path):
                self.outcomes.append(Outcome(path, "skipped", "a broken symbolic link", is_named=is_named))
            else:
                self._record_failure(path, getattr(error, "strerror", error))
            return
        file = self._files.setdefault(key, FoundFile([], status, is_named, name))
        file.paths.append(path)
        file.is_named |= is_named

    def _add_thin_members(self, path: str) -> bool:
        """Add the members of `path` as separate files if it is a thin archive, and return whether it is.

        A thin archive only lists files, which can change independently of it.
        """
        blob = Blob.from_file(path)
        if blob.read(0, len(archive.THIN_MAGIC)) != archive.THIN_MAGIC:
            return False
        for member in archive.iter_members(blob):
            if not member.name.endswith(".a"):
                self._add_file(
                    os.path.abspath(os.path.join(os.path.dirname(os.path.realpath(path)), member.name)), True
                )
        return True
