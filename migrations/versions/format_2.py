"""Format 2. `format_2.sql` holds the definitions that differ from format 1."""

from alembic import op

from cidx.migrations.definitions import apply_definitions

revision = "2"
down_revision = "1"


def upgrade() -> None:
    connection = op.get_bind().connection.driver_connection
    assert connection is not None
    apply_definitions(connection, int(revision))
