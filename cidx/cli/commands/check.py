"""`cidx check`."""

from collections.abc import Iterator

import typer

from cidx.cli.options import Db, Format
from cidx.cli.render.printer import Printer
from cidx.cli.terminal import escape_unprintable, print_notice
from cidx.indexer.maintenance.check import check as check_index
from cidx.indexer.report import Finding
from cidx.store.connection import resolve_database_path


def _format_findings(findings: list[Finding]) -> Iterator[str]:
    return (
        escape_unprintable(f"{finding.object or finding.kind}: {finding.message}") for finding in findings
    )


def run_check(format: Format = "text", db: Db = None) -> None:
    """Verify the index, and list the objects that have changed on disk.

    The exit status is 2 if the index is damaged, and 1 if a file has changed.
    """
    path = resolve_database_path(db)
    findings = check_index(path)
    Printer(format, _format_findings, Finding).print(findings)
    kinds = {finding.kind for finding in findings}
    print_notice(f"{path} is {'damaged' if 'damaged' in kinds else 'intact'}")
    raise typer.Exit(2 if "damaged" in kinds else 1 if "changed" in kinds else 0)
