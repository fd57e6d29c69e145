"""Saved profiles."""

from typing import Any

from sqlalchemy import Column, Table

from cidx.store.schema.define import (
    add_index,
    define_address,
    define_integer,
    define_reference,
    define_shared_table,
    define_text,
)


def _define_profile_table(name: str, description: str, *columns: Column[Any]) -> Table:
    """Define a table whose rows belong to a profile, and not always to an object."""
    table = define_shared_table(
        name,
        "imported",
        description,
        define_text("profile", "the name that it was saved under"),
        define_text("event", "such as cpu-clock:u; null if the input named none", null=True),
        *columns,
    )
    add_index(table, "profile")
    if "object_id" in table.c:
        add_index(table, "object_id address")
    return table


def _define_site_columns() -> list[Column[Any]]:
    return [
        define_reference("object_id", "objects", "the object it is in; null if unresolved", null=True),
        define_address("address", "the instruction that is blamed; null if unresolved", null=True),
        define_address(
            "raw_address", "as recorded, in the object; if unresolved, the number in the input", null=True
        ),
        define_text(
            "rule",
            "what led from raw_address to address: exact, fall_through, branch, call and so on",
            null=True,
        ),
        define_text("candidates", "JSON array of the other instructions that may be to blame"),
        define_text(
            "object", "the object's path when the profile was saved, or the file that was mapped", null=True
        ),
        define_text("symbol", "perf's name for an unresolved address", null=True),
        define_text("unresolved", "why it reached no indexed code", null=True),
        define_text(
            "stall_reason", "the GPU profiler's name for the wave's state, such as long_sb", null=True
        ),
        define_integer("site", "its number within the profile's event"),
    ]


samples = _define_profile_table(
    "samples",
    "saved profiles: one row for each event, recorded address, stall reason and blamed instruction",
    *_define_site_columns(),
    define_integer("samples", "how many fell there"),
    define_integer(
        "period", "the sum of their periods, such as nanoseconds or cycles; else the same as samples"
    ),
)

callers = _define_profile_table(
    "_callers", "the sites of call chains that have no samples of their own", *_define_site_columns()
)

profiles = _define_profile_table(
    "_profiles",
    "one row for each event of a saved profile",
    define_text("pc", "the rule for its samples: exact, sample or return"),
    define_text("attribution", "that rule and its reason, in words"),
    define_text("stacks", "JSON array of [sites from the innermost, samples, period]"),
    define_text("tasks", "JSON array of [pid, comm, indexes into stacks, samples, periods]", null=True),
)

# The rows of these tables are copied and deleted by profile, which may span objects.
PROFILE_TABLES = (samples, callers, profiles)
