"""Explaining that an answer is missing because a lines-only build left out the instructions."""

from cidx.core.failures import Failure, Reason
from cidx.queries.base.session import Session, format_json_array

_LINES_ONLY_PATHS = (
    "SELECT o.path FROM json_each(?) j CROSS JOIN objects o ON o.id = j.value WHERE o.lines_only"
)


def describe_lines_only(session: Session, object_ids: list[int], subject: str) -> str | None:
    """Explain that the lines-only objects among `object_ids` lack `subject`, a plural noun. None if there are none."""
    paths = session.fetch_column(_LINES_ONLY_PATHS, [format_json_array(sorted(set(object_ids)))])
    if not paths:
        return None
    objects = f"{paths[0]} was" if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1:,} more were"
    return (
        f'{objects} indexed with --lines-only, which stores no {subject}; "cidx build" without it adds them'
    )


def find_lines_only_failure(session: Session, object_ids: list[int]) -> Failure | None:
    """Return the failure of a lookup that needs instructions, if any of `object_ids` is lines-only."""
    message = describe_lines_only(session, object_ids, "instructions")
    return Failure(Reason.NO_INSTRUCTIONS, message) if message else None


def notify_lines_only(session: Session, object_ids: list[int], subject: str) -> None:
    """Notify that a result lacks the `subject` of those `object_ids` that are lines-only."""
    if message := describe_lines_only(session, object_ids, subject):
        session.notify_once(message)
