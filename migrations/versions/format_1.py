"""Format 1. A revision's id is its format's number.

Its statements are the schema's as they were then, so that later changes to the schema do not reach back here.
"""

from pathlib import Path

from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    for statement in Path(__file__).with_suffix(".sql").read_text(encoding="utf-8").split(";\n\n"):
        op.get_bind().exec_driver_sql(statement)
