"""Finding the file that contains a member of an archive, library or dump."""

from typing import NamedTuple

from cidx.queries.base.session import Session
from cidx.store.object_kinds import format_is_packaged

_CONTAINER_ID = f"SELECT iif({format_is_packaged('objects')}, NULL, parent_id) FROM objects WHERE id = ?"


class OutermostObject(NamedTuple):
    id: int
    path: str


def get_outermost_object(session: Session, object_id: int) -> OutermostObject:
    """Return the ancestor of `object_id` that is a whole file, which may be that object itself or be in a package."""
    while True:
        path = session.get_object_path(object_id)
        [parent_id] = session.fetch_column(_CONTAINER_ID, [object_id])
        if parent_id is None:
            return OutermostObject(object_id, path)
        object_id = parent_id
