"""Summing the exclusive and inclusive samples of groups."""

from typing import final

from mypy_extensions import i64

from cidx.queries.profiles.records import Stack


@final
class SampleCounts:
    def __init__(self) -> None:
        self.samples = 0
        self.period = 0
        self.inclusive = 0
        self.inclusive_period = 0
        self.last_stack: i64 = -1

    def get_metrics(self, total_period: int) -> tuple[int, float, int, float]:
        """Return the sample count, share, inclusive sample count and inclusive share."""
        return (
            self.samples,
            compute_share(self.period, total_period),
            self.inclusive,
            compute_share(self.inclusive_period, total_period),
        )


def compute_share(period: int, total_period: int) -> float:
    return period / total_period if total_period else 0.0


def add_stacks(stacks: list[Stack], site_counts: list[list[SampleCounts]]) -> None:
    """Add `stacks` to `site_counts`, which has each site's counters, innermost first. Recursion counts once."""
    for stack_index in range(i64(len(stacks))):
        sites, samples, period = stacks[stack_index]
        leaf_counts = site_counts[sites[0]]
        if len(leaf_counts) > 0:
            leaf_counts[0].samples += samples
            leaf_counts[0].period += period
        for site in sites:
            for counts in site_counts[site]:
                if counts.last_stack != stack_index:
                    counts.last_stack = stack_index
                    counts.inclusive += samples
                    counts.inclusive_period += period
