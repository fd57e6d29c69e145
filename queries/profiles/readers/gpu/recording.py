"""The output of every GPU profile reader: sample counts, with the text of the instructions that ran."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from cidx.queries.profiles.readers.events import Recording

Vendor = Literal["amd", "nvidia"]

ISSUED = "issued"  # the stall reason of an AMD wave that did not stall
STALLED = "stalled"  # that of any stall in a thread trace, which has no reasons
NCU_EXPORT_COMMAND = "ncu -i REPORT --page source --print-source sass --csv"


class SampleKey(NamedTuple):
    event: str
    offset: int
    stall_reason: str | None


class RecordedCode:
    """An AMD code object, whose offsets are its addresses, or an NVIDIA function, whose offsets count from its entry.

    `name` is for messages. `kernels` are names that the indexed code must have; `path` is the file it was loaded from.
    """

    def __init__(
        self, name: str, kernels: Iterable[str] = (), path: str | None = None, target: str | None = None
    ) -> None:
        self.name, self.kernels, self.path, self.target = name, set(kernels), path, target
        self.load_address = 0
        self.texts: dict[int, str] = {}  # by offset
        self.counts: Counter[SampleKey] = Counter()


class GpuRecording(Recording):
    """A recording that has `code` instead of entries: a GPU profile has no processes or mappings."""

    def __init__(self, vendor: Vendor, code: list[RecordedCode]) -> None:
        super().__init__()
        self.vendor, self.code = vendor, code
