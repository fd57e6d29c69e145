"""`cidx merge` and `cidx upgrade`."""

from typing import Annotated

import typer

from cidx.cli.options import Db, iter_operand_batches
from cidx.cli.terminal import format_count, print_notice
from cidx.indexer.merge.api import merge_each
from cidx.indexer.upgrade.api import upgrade as upgrade_index
from cidx.store.connection import resolve_database_path


def run_merge(
    inputs: Annotated[
        list[str],
        typer.Argument(metavar="INDEX...", help="Indexes to read; - reads their paths from standard input."),
    ],
    db: Db = None,
) -> None:
    """Add other indexes to this one, or to a new one: each object once, with the most complete data of any copy."""
    has_failed = False
    for result in merge_each([path for batch in iter_operand_batches(inputs) for path in batch], db):
        if result.failure:
            has_failed = True
            print_notice(result.failure)
            continue
        for path in result.disputed_paths:
            print_notice(
                f"{result.path}: two builds have the path {path}; both are kept, and the one indexed later is current"
            )
        for name, new_name in result.renamed_profiles:
            print_notice(
                f'{result.path}: its profile "{name}" is kept as "{new_name}", since another has that name'
            )
        if result.not_copied:
            print_notice(f"{result.path}: did not copy your tables and views: {', '.join(result.not_copied)}")
        print_notice(
            f"{result.path}: {format_count(result.added, 'object')} added,"
            f" {result.enriched:,} enriched, {result.unchanged:,} unchanged"
        )
    if has_failed:
        raise typer.Exit(1)


def run_upgrade(db: Db = None) -> None:
    """Upgrade an index from an older cidx to the current format. An interrupted upgrade loses no data."""
    old_format, new_format = upgrade_index(db)
    change = "already in" if old_format == new_format else f"upgraded from format {old_format} to"
    print_notice(f"{resolve_database_path(db)}: {change} format {new_format}")
