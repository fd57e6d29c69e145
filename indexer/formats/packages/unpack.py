"""Unpacking the members of a package that may hold code or debug information.

Nothing is written outside the output directory: a name is normalized as if that were the root, and the only
symbolic links that are created are absolute ones to the regular files unpacked there.
"""

import errno
import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from cidx.core.errors import BadInput
from cidx.core.package_paths import PACKAGE_KIND, PACKAGE_MARK
from cidx.core.read_errors import describe_read_error
from cidx.indexer.binary.blobs import CHUNK_SIZE, Blob
from cidx.indexer.binary.compression import CompressedBlob, detect_file_compression
from cidx.indexer.binary.limits import CONTAINER_DEPTH, MEMBER_PATH_DEPTH
from cidx.indexer.formats import registry
from cidx.indexer.formats.packages.members import (
    InflationBudget,
    InflationError,
    Link,
    MemberError,
    MemberReader,
    RegularFile,
)
from cidx.indexer.model.objects import (
    NO_IMAGE,
    BuildIdentity,
    CodeObject,
    LayerGrades,
    ProbeResult,
    Problem,
    Source,
)

_MAX_LINK_HOPS = 40  # as in Linux
# Files that no binary signature identifies.
_UNPACKED_NAMES = re.compile(r".*\.pdb|perf-.*\.map|(?:hs_err|hotspot).*\.log", re.IGNORECASE)
_OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _ScratchSpaceError(BadInput):
    """The output directory is full, so the rest of the package cannot be unpacked either."""


class UnpackedPackage(NamedTuple):
    probe_result: ProbeResult  # of the package itself
    files: list[list[str]]  # the paths of each distinct file; the first is not a symbolic link
    roots: list[str]  # the output directories of the package and of the packages in it


def _normalize_name(name: str) -> str:
    return posixpath.normpath("/" + name.lstrip("/"))


def resolve_link(name: str, targets: dict[str, str]) -> str | None:
    """Return the name that `name` leads to through the symbolic links in `targets`, or None for a cycle."""
    resolved, pending_parts, hop_count = "/", name.split("/")[::-1], 0
    while pending_parts:
        candidate = posixpath.normpath(posixpath.join(resolved, pending_parts.pop()))
        if candidate not in targets:
            resolved = candidate
            continue
        hop_count += 1
        if hop_count > _MAX_LINK_HOPS or targets[candidate].count("/") > MEMBER_PATH_DEPTH:
            return None
        resolved = "/" if targets[candidate].startswith("/") else resolved
        pending_parts += targets[candidate].split("/")[::-1]
    return resolved


class _Tree:
    """The unpacked files of one package. `files` has, by each name, the list of all the paths of its file."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._files: dict[str, list[str]] = {}
        self.link_targets: dict[str, str] = {}

    def _prepare_path(self, name: str) -> str:
        if name.count("/") > MEMBER_PATH_DEPTH or "\0" in name:
            raise MemberError(f"its path has a null byte, or more than {MEMBER_PATH_DEPTH} components")
        os.makedirs(os.path.dirname(self._root + name), exist_ok=True)
        return self._root + name

    def remove_name(self, name: str) -> None:
        self.link_targets.pop(name, None)
        if paths := self._files.pop(name, None):
            paths.remove(self._root + name)
            os.unlink(self._root + name)

    def add_file(self, name: str, member: RegularFile) -> None:
        chunk = member.read(registry.HEAD_SIZE)
        is_candidate = registry.has_signature(chunk) or detect_file_compression(Blob.from_bytes(chunk))
        if not (is_candidate or _UNPACKED_NAMES.fullmatch(posixpath.basename(name))):
            return
        path = self._prepare_path(name)
        with open(path, "xb") as file:
            while chunk:
                file.write(chunk)
                chunk = member.read(CHUNK_SIZE)
        self._files[name] = [path]

    def add_link(self, name: str, target: str | None, is_symbolic: bool) -> None:
        if paths := self._files.get(target or ""):
            path = self._prepare_path(name)
            (os.symlink if is_symbolic else os.link)(paths[0], path)
            paths.append(path)
            self._files[name] = paths

    def list_files(self) -> list[list[str]]:
        files = {id(paths): paths for paths in self._files.values()}.values()
        return sorted(sorted(sorted(paths), key=os.path.islink) for paths in files)


class _Unpacker:
    def __init__(self, budget: InflationBudget, output_directory: str) -> None:
        self._budget, self._output_directory = budget, output_directory
        self.roots: list[str] = []
        self.problems: list[Problem] = []

    def _record_loss(self, path: str, error: Exception) -> None:
        if isinstance(error, OSError) and error.errno in _OUT_OF_SPACE:
            raise _ScratchSpaceError(f"it cannot be unpacked in TMPDIR: {error.strerror}") from error
        name = path.removeprefix(self._output_directory)
        self.problems.append(Problem("member", f"{name} was left out: {describe_read_error(error)}"))

    def _unpack_tree(self, blob: Blob, file_format: registry.Format, root: str) -> list[list[str]]:
        iter_members: MemberReader = registry.load_function(file_format)
        tree = _Tree(root)
        for member in iter_members(blob, self._budget):
            name = _normalize_name(member.name)
            try:
                if (
                    isinstance(member, Link)
                    and not member.is_symbolic
                    and _normalize_name(member.target) == name
                ):
                    continue  # tar stores a file that it was given twice as a link to itself
                tree.remove_name(name)  # a later member replaces an earlier one
                if isinstance(member, RegularFile):
                    tree.add_file(name, member)
                elif member.is_symbolic:
                    tree.link_targets[name] = member.target
                else:
                    tree.add_link(name, _normalize_name(member.target), False)
            except (MemberError, OSError) as error:
                self._record_loss(root + name, error)
        for name in tree.link_targets:
            with suppress(MemberError, OSError):  # only one of the file's names is lost
                tree.add_link(name, resolve_link(name, tree.link_targets), True)
        self.roots.append(root)
        return tree.list_files()

    def iter_files(
        self, blob: Blob, file_format: registry.Format, root: str, depth: int
    ) -> Iterator[list[str]]:
        """Unpack the package in `blob` to `root`, and each package in it to a directory beside that package."""
        if depth > CONTAINER_DEPTH:
            raise BadInput(f"containers nest over {CONTAINER_DEPTH} deep")
        with registry.translate_parse_errors([]):
            files = self._unpack_tree(blob, file_format, root)
        for paths in files:
            try:
                with registry.translate_parse_errors([]):
                    member_blob = Blob.from_file(paths[0])
                    member_format = registry.detect_format(member_blob)
                if member_format and member_format.is_package:
                    yield from self.iter_files(member_blob, member_format, paths[0] + PACKAGE_MARK, depth + 1)
                elif member_format:
                    yield paths
            except (InflationError, _ScratchSpaceError):
                raise
            except BadInput as error:
                self._record_loss(paths[0], error)


def unpack_package(path: str, output_directory: str) -> UnpackedPackage:
    """Unpack the package at `path` to `output_directory`. Raises BadInput if it cannot be read to its end."""
    with registry.translate_parse_errors([]):
        blob = Blob.from_file(path)
        file_format = registry.detect_format(blob)
    if not (file_format and file_format.is_package):
        raise BadInput("the file changed while it was being read; build again")
    unpacker = _Unpacker(InflationBudget(blob.size), output_directory)
    result = ProbeResult(
        CodeObject,
        Source(CompressedBlob(blob)),
        path,
        os.path.basename(path),
        PACKAGE_KIND,
        blob.size,
        layers=LayerGrades(NO_IMAGE),
        columns={"format": file_format.name},
        problems=unpacker.problems,
    )
    with registry.translate_parse_errors([result]):
        files = list(unpacker.iter_files(blob, file_format, output_directory, 1))
        result.identity = BuildIdentity(blob.compute_sha256())
    return UnpackedPackage(result, files, unpacker.roots)
