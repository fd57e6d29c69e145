"""A build's progress bar, notices and final summary, all written to standard error."""

import os
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from cidx.cli.notices import print_grouped_notice, print_notice_summaries
from cidx.cli.terminal import format_count, print_notice
from cidx.indexer.report import BuildReport, Listener, Outcome
from cidx.store.history_paths import measure_history

_MAX_LISTED_PATHS = 10
_MAX_LISTED_PROBLEMS = 5
_LARGE_HISTORY_SIZE = 10**9
_SECONDS_BEFORE_BAR = 0.5
_SECONDS_BETWEEN_DRAWS = 0.1


def _report_outcome(outcome: Outcome) -> None:
    if outcome.status == "failed":
        print_notice(f"{outcome.path}: {outcome.message}")
    elif outcome.status in ("replaced", "enriched") or (outcome.status == "skipped" and outcome.is_named):
        print_grouped_notice(f"{outcome.status} {outcome.path}: {outcome.message}")
    problems = [problem for problem in outcome.problems if problem not in outcome.lacks_decoder]
    print_problem = print_notice if outcome.lost_members else print_grouped_notice
    for problem in problems[:_MAX_LISTED_PROBLEMS]:
        print_problem(f"{outcome.path}: {problem}")
    if len(problems) > _MAX_LISTED_PROBLEMS:
        print_problem(
            f"{outcome.path}: and {len(problems) - _MAX_LISTED_PROBLEMS} more; see the problems table"
        )


class _ProgressBar:
    """A progress bar that the build's listener redraws. A drawing thread would slow down SQLite."""

    def __init__(self) -> None:
        self._start_time = time.monotonic()
        self._next_draw_time = self._start_time + _SECONDS_BEFORE_BAR

    def update(self, outcome: Outcome | None, progress: float) -> None:
        now = time.monotonic()
        if outcome:
            self.clear()
            _report_outcome(outcome)
        elif now > self._next_draw_time:
            self._next_draw_time = now + _SECONDS_BETWEEN_DRAWS
            filled = "#" * int(30 * progress)
            sys.stderr.write(
                f"\rindexing [{filled:-<30}] {progress:4.0%} {now - self._start_time:.0f} s\x1b[K"
            )
            sys.stderr.flush()

    def clear(self) -> None:
        sys.stderr.write("\r\x1b[K")


@contextmanager
def show_progress() -> Iterator[Listener]:
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield lambda outcome, progress: _report_outcome(outcome) if outcome else None
        return
    bar = _ProgressBar()
    try:
        yield bar.update
    finally:
        bar.clear()


def print_summary(report: BuildReport, seconds: float, lines_only: bool) -> None:
    print_notice_summaries()
    outcomes = report.outcomes
    statuses = Counter(outcome.status for outcome in outcomes)
    object_count = sum(outcome.objects for outcome in outcomes)
    instruction_count = sum(outcome.instructions for outcome in outcomes)
    skipped = [outcome for outcome in outcomes if outcome.status == "skipped" and not outcome.is_named]
    packages = [outcome for outcome in skipped if outcome.is_unopened_package]
    if skipped_count := len(skipped) - len(packages):
        print_notice(f"skipped {format_count(skipped_count, 'file')} in directories: not code objects")
    if packages:
        print_notice(
            f"skipped {format_count(len(packages), 'package')} in directories, such as {packages[0].path};"
            " name a package or archive to index its files"
        )
    for reason, count in Counter(reason for outcome in outcomes for reason in outcome.lacks_decoder).items():
        print_notice(f"instructions were not indexed for {format_count(count, 'file')}: {reason}")
    if paths_without_lines := [name for outcome in outcomes for name in outcome.without_lines]:
        names = ", ".join(paths_without_lines[:_MAX_LISTED_PATHS]) + (
            f' and {len(paths_without_lines) - _MAX_LISTED_PATHS:,} more ("cidx objects" lists them)'
            * (len(paths_without_lines) > _MAX_LISTED_PATHS)
        )
        print_notice(f"no debug information, so no source lines, for {names}")
    contents = (
        "lines only"
        if lines_only and not instruction_count
        else format_count(instruction_count, "instruction")
    )
    parts = [f"indexed {format_count(object_count, 'object')} ({contents})"] if object_count else []
    parts += [f"{statuses[status]:,} {status}" for status in ("unchanged", "failed") if statuses[status]]
    size = f" ({os.path.getsize(report.db) / 1e6:,.1f} MB)" if os.path.exists(report.db) else ""
    if (history_size := measure_history(report.db)) > _LARGE_HISTORY_SIZE:
        size += f' and its history ({history_size / 1e9:,.1f} GB; "cidx prune" deletes earlier builds)'
    print_notice(f"{', '.join(parts) or 'nothing to index'}; {report.db}{size}, {seconds:.1f} s")
