"""The result types that cases yield, and their Markdown rendering."""

import os
import platform
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import psutil

UNEXPLAINED = "unexplained"
MAX_EXAMPLES = 5


def format_seconds(value: float) -> str:
    return f"{value:.2f} s" if round(value, 3) >= 1 else f"{value * 1000:.3g} ms"


def format_megabytes(value: float) -> str:
    return f"{value / 1e6:,.1f} MB"


@dataclass(frozen=True)
class Target:
    text: str
    min_ratio: float


def make_speedup_target(factor: float) -> Target:
    return Target(f"{factor:g}x or more", factor)


def make_slowdown_limit(factor: float) -> Target:
    return Target(f"within {factor:g}x (ratio {1 / factor:.2f})", 1 / factor)


AT_MOST_PEER = Target("no more", 1)


@dataclass(frozen=True)
class Row:
    """One comparison. Less is better on both sides, so a ratio above 1 favours cidx."""

    work: str
    input: str
    peer: str
    peer_value: float
    cidx_value: float
    target: Target | None = None
    note: str = ""
    unit: Callable[[float], str] = format_seconds

    @property
    def ratio(self) -> float:
        return self.peer_value / self.cidx_value

    @property
    def is_met(self) -> bool:
        return self.target is None or self.ratio >= self.target.min_ratio

    def format_cells(self) -> list[str]:
        verdict = [self.target.text, "yes" if self.is_met else "**no**"] if self.target else ["", ""]
        values = [self.unit(self.peer_value), self.unit(self.cidx_value), f"{self.ratio:.2f}"]
        return [self.work, self.input, self.peer, *values, *verdict, self.note]


@dataclass
class Agreement:
    """Counts of the results that differ from a peer's, by reason."""

    work: str
    input: str
    peer: str
    compared_count: int = 0
    differences: Counter[str] = field(default_factory=Counter)
    examples: list[str] = field(default_factory=list)

    def record_difference(self, reason: str, example: str) -> None:
        self.differences[reason] += 1
        if reason == UNEXPLAINED and len(self.examples) < MAX_EXAMPLES:
            self.examples.append(example)

    @property
    def is_met(self) -> bool:
        return self.compared_count > 0 and not self.differences[UNEXPLAINED]

    def format_cells(self) -> list[str]:
        reasons = "; ".join(f"{number:,} {reason}" for reason, number in self.differences.most_common())
        counts = [f"{self.compared_count:,}", f"{self.compared_count - self.differences.total():,}"]
        return [
            self.work,
            self.input,
            self.peer,
            *counts,
            reasons or "none",
            "yes" if self.is_met else "**no**",
        ]


Result = Row | Agreement


def format_table_line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _format_table(headers: list[str], results: Sequence[Result]) -> list[str]:
    lines = [headers, ["---"] * len(headers), *(result.format_cells() for result in results)]
    return [*map(format_table_line, lines), ""] if results else []


def _describe_hardware() -> str:
    fields = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    model = next((value.strip() for key, _, value in fields if key.startswith("model name")), None)
    return (
        f"{model or platform.machine()}, {len(os.sched_getaffinity(0))} cores,"
        f" {psutil.virtual_memory().total / 2**30:.0f} GiB;"
        f" {platform.freedesktop_os_release()['PRETTY_NAME']},"
        f" Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}."
    )


def format_markdown(results: Sequence[Result], failures: dict[str, str]) -> str:
    rows = [result for result in results if isinstance(result, Row)]
    checks = [result for result in results if isinstance(result, Agreement)]
    headers = ["work", "input", "peer", "peer's", "cidx's", "ratio", "target", "met", "note"]
    lines = [_describe_hardware(), "", "A ratio is the peer's figure over cidx's: above 1, cidx wins.", ""]
    for unit in dict.fromkeys(row.unit for row in rows):
        lines += _format_table(headers, [row for row in rows if row.unit is unit])
    lines += _format_table(["answers", "input", "peer", "compared", "equal", "differences", "met"], checks)
    lines += [f"- {check.work}, {check.input}: `{text}`" for check in checks for text in check.examples]
    lines += [f"- **{name} failed**: {' '.join(cause.split())}" for name, cause in failures.items()]
    return "\n".join(lines)
