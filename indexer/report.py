"""The results of a build, a merge and a check."""

from collections.abc import Callable
from typing import Literal, NamedTuple

Status = Literal["indexed", "replaced", "enriched", "unchanged", "skipped", "failed"]


class Outcome(NamedTuple):
    """The result of building one file."""

    path: str
    status: Status
    message: str = ""
    object_id: int | None = None
    objects: int = 0  # the number written, including the file's members
    instructions: int = 0  # the number written
    without_lines: tuple[str, ...] = ()  # the names of its objects that have code but no debug information
    problems: tuple[str, ...] = ()  # the messages about unreadable data, as in the `problems` table
    lost_members: bool = False  # whether any problem is the loss of a whole archive or library member
    is_named: bool = True  # False if the file was found by a directory walk
    lacks_decoder: tuple[str, ...] = ()  # the `problems` that installing a disassembler would resolve
    is_unopened_package: bool = False  # it was skipped because a directory walk unpacks nothing


# Called with each outcome after it is committed, or with None, and the progress from 0 to 1.
Listener = Callable[[Outcome | None, float], None]


class BuildReport(NamedTuple):
    db: str
    outcomes: tuple[Outcome, ...]

    @property
    def failed(self) -> tuple[Outcome, ...]:
        return tuple(
            outcome for outcome in self.outcomes if outcome.status == "failed" or outcome.lost_members
        )


class Merged(NamedTuple):
    """The result of merging one input index. The counts are of objects, members included."""

    path: str
    added: int = 0
    enriched: int = 0
    unchanged: int = 0
    disputed_paths: tuple[str, ...] = ()  # the paths that name another build in the destination
    renamed_profiles: tuple[tuple[str, str], ...] = ()  # (name already in use, new name) pairs
    not_copied: tuple[str, ...] = ()  # the user's own tables and views
    failure: str | None = None  # why the input, or one of its history files, was not merged


class Finding(NamedTuple):
    """One result of a check.

    `kind` is damaged (the index file or its rows), changed (on disk, since it was indexed) or gone (from disk).
    """

    kind: str
    object: str | None
    object_id: int | None
    message: str
