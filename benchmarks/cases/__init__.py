"""The case registry. Each module in this package is one topic, and adds its cases with `@register_case`."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from benchmarks.report import Result

Measurement = Callable[[str], Iterable[Result]]


@dataclass(frozen=True)
class Case:
    measure: Callable[[], Iterable[Result]]
    long: bool


_CASES: dict[str, Case] = {}


def register_case(topic: str, *inputs: str, long: bool = False) -> Callable[[Measurement], Measurement]:
    """Register `topic/input` for each of `inputs`.

    A `long` case takes many minutes, and runs only on request.
    """

    def add(measurement: Measurement) -> Measurement:
        for name in inputs:
            _CASES[f"{topic}/{name}"] = Case(partial(measurement, name), long)
        return measurement

    return add


def load_cases() -> dict[str, Case]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return _CASES
