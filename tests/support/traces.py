"""Arm's trace captures, with the ranges that OpenCSD decodes from them. They may not be redistributed."""

import pytest

from tests.support.processes import REPOSITORY

TRACES = REPOSITORY.parent / "shared/data/traces"
needs_traces = pytest.mark.skipif(
    not TRACES.is_dir(), reason="needs Arm's trace captures beside the repository"
)
