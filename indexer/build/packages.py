"""Building packages: their files are unpacked once, and are then probed and scheduled as other files are.

The package at PATH is unpacked to SCRATCH/PATH!, so that removing SCRATCH from a path gives the indexed path.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from cidx.core.errors import BadInput
from cidx.core.file_stamps import get_stable_stat_signature
from cidx.core.package_paths import PACKAGE_MARK
from cidx.indexer.build.discovery import FoundFile
from cidx.indexer.build.inputs import Entry, make_failure_outcome, probe_found_files
from cidx.indexer.executors.worker_pool import WorkerPool
from cidx.indexer.formats.debug_paths import SYSTEM_DEBUG_DIR
from cidx.indexer.formats.packages.unpack import UnpackedPackage, unpack_package
from cidx.indexer.model.objects import Options, Problem
from cidx.indexer.report import Listener, Outcome


@contextmanager
def open_scratch_directory() -> Iterator[str]:
    """Yield a new private directory. A child process removes it, so that it is removed even after SIGKILL."""
    directory = os.path.realpath(tempfile.mkdtemp(prefix="cidx-"))
    read_fd, write_fd = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            os.setsid()  # so that a signal to the process group spares it
            os.close(write_fd)
            os.read(read_fd, 1)
            shutil.rmtree(directory)
        finally:
            os._exit(0)
    try:
        yield directory
    finally:
        os.write(write_fd, b"\0")  # not only closed, since a later fork may hold it too
        os.close(write_fd)
        os.close(read_fd)
        os.waitpid(pid, 0)


@dataclass
class _Package:
    file: FoundFile
    stat_signature: str | None
    unpacked: UnpackedPackage
    directory: str
    entries: list[Entry] = field(default_factory=list)
    first_outcome: Outcome | None = None  # of the package's own object, which is written before its files
    file_outcomes: list[Outcome] = field(default_factory=list)

    def get_member_name(self, scratch_path: str) -> str:
        return scratch_path.removeprefix(self.directory)

    def make_final_entry(self, options: Options) -> Entry:
        """Return the entry that marks the package as up to date, and retires the files that it no longer has."""
        failures = {
            outcome.path: outcome.message for outcome in self.file_outcomes if outcome.status == "failed"
        }
        problems = self.unpacked.probe_result.problems + [
            Problem("member", f"{self.get_member_name(path)} was left out: {message}")
            for path, message in failures.items()
        ]
        probe_result = replace(
            self.unpacked.probe_result, problems=problems, has_all_members=options.target is None
        )
        kept_paths = [
            path for entry in self.entries if entry.probe_result.path not in failures for path in entry.paths
        ]
        return Entry(probe_result, self.file.paths, self.stat_signature, packaged_paths=kept_paths)

    def combine_outcomes(self, final_outcome: Outcome) -> Outcome:
        first, files = self.first_outcome or final_outcome, self.file_outcomes
        if first.status == "unchanged" and any(outcome.objects for outcome in files):
            gains = (
                outcome.message if outcome.status == "enriched" else "added files"
                for outcome in files
                if outcome.objects
            )
            first = first._replace(status="enriched", message="; ".join(dict.fromkeys(gains)))
        problems = (
            problem
            if problem in outcome.lacks_decoder
            else f"{self.get_member_name(outcome.path)}: {problem}"
            for outcome in files
            for problem in outcome.problems
        )
        return first._replace(
            objects=first.objects + sum(outcome.objects for outcome in files),
            instructions=sum(outcome.instructions for outcome in files),
            without_lines=tuple(name for outcome in files for name in outcome.without_lines),
            problems=tuple(dict.fromkeys([*final_outcome.problems, *problems])),
            lost_members=any(outcome.lost_members for outcome in [final_outcome, *files]),
            lacks_decoder=tuple(
                dict.fromkeys(reason for outcome in files for reason in outcome.lacks_decoder)
            ),
        )


class PackageSet:
    """The packages of one build. It reports one outcome for each, which sums up those of its files."""

    def __init__(self, scratch_directory: str, notify_listener: Listener) -> None:
        self._scratch_directory, self._notify_listener = scratch_directory, notify_listener
        self._packages: dict[str, _Package] = {}  # by path
        self._packages_by_file: dict[str, _Package] = {}  # by the path of each unpacked file

    def unpack_files(self, files: list[FoundFile], pool: WorkerPool) -> None:
        stat_signatures = [get_stable_stat_signature(file.status) for file in files]
        directories = [self._scratch_directory + file.paths[0] + PACKAGE_MARK for file in files]
        tasks = [
            pool.submit(unpack_package, file.paths[0], directory)
            for file, directory in zip(files, directories, strict=True)
        ]
        for file, stat_signature, directory, task in zip(
            files, stat_signatures, directories, tasks, strict=True
        ):
            try:
                package = self._packages[file.paths[0]] = _Package(
                    file, stat_signature, task.result(), directory
                )
                self._packages_by_file |= {paths[0]: package for paths in package.unpacked.files}
            except BadInput as error:
                self._notify_listener(make_failure_outcome(file.paths[0], error), 0)

    def list_debug_directories(self) -> tuple[str, ...]:
        roots = (root for package in self._packages.values() for root in package.unpacked.roots)
        return tuple(filter(os.path.isdir, (root + SYSTEM_DEBUG_DIR for root in roots)))

    def probe_files(self, options: Options, pool: WorkerPool) -> tuple[list[Entry], list[Entry]]:
        """Return the entries of the packages, which must be written first, and those of their files."""
        files = [
            FoundFile(paths, os.stat(paths[0]), False)
            for package in self._packages.values()
            for paths in package.unpacked.files
        ]
        for entry in probe_found_files(files, options, pool, self.collect_outcome)[0]:
            package = self._packages_by_file[entry.probe_result.path]
            paths = [
                package_path + PACKAGE_MARK + package.get_member_name(path)
                for package_path in package.file.paths
                for path in entry.paths
            ]
            package.entries.append(Entry(entry.probe_result, paths, package_path=package.file.paths[0]))
        for path, package in list(self._packages.items()):
            has_failures = any(outcome.status == "failed" for outcome in package.file_outcomes)
            if not (package.entries or has_failures or package.unpacked.probe_result.problems):
                del self._packages[path]
                self._notify_listener(Outcome(path, "skipped", "a package with no code objects in it"), 0)
        packages = self._packages.values()
        return (
            [Entry(package.unpacked.probe_result, package.file.paths) for package in packages],
            [entry for package in packages for entry in package.entries],
        )

    def collect_outcome(self, outcome: Outcome | None, progress: float) -> None:
        """The listener while the files are written."""
        if outcome:
            outcome = self._strip_scratch_directory(outcome)
            if package := self._packages_by_file.get(outcome.path):
                package.file_outcomes.append(outcome)
                outcome = None
            elif outcome.path in self._packages and outcome.status == "failed":
                del self._packages[outcome.path]
            elif package := self._packages.get(outcome.path):
                package.first_outcome, outcome = outcome, None
        self._notify_listener(outcome, progress)

    def _strip_scratch_directory(self, outcome: Outcome) -> Outcome:
        return outcome._replace(
            message=outcome.message.replace(self._scratch_directory, ""),
            problems=tuple(problem.replace(self._scratch_directory, "") for problem in outcome.problems),
        )

    def make_final_entries(self, options: Options) -> list[Entry]:
        return [package.make_final_entry(options) for package in self._packages.values()]

    def report_final_outcome(self, outcome: Outcome | None, progress: float) -> None:
        """The listener while the entries of `make_final_entries` are written."""
        if outcome:
            is_failed = outcome.status == "failed"
            self._notify_listener(
                outcome if is_failed else self._packages[outcome.path].combine_outcomes(outcome), 1
            )
