"""Finding the load biases that fit the evidence. A load bias is a run-time address minus the object address.

Loading moves an object by whole pages, so a run-time address that is known to be in a symbol leaves few candidates
(`find_aligned_biases`). `LoadBiasEstimator` combines the candidates of several addresses. `MappingEvidence` derives
the bias from the mappings of the executed file.
"""

from collections.abc import Iterator, Set
from typing import NamedTuple

from cidx.core.failures import Failure, Reason

MIN_PAGE_SIZE = 4 << 10
PAGE_SIZES = (MIN_PAGE_SIZE, 16 << 10, 64 << 10)


def find_aligned_biases(runtime_address: int, start: int, end: int) -> range:
    """Return the page-aligned biases for which `start <= runtime_address - bias < end`, in descending order."""
    max_bias = runtime_address - start
    return range(max_bias - max_bias % MIN_PAGE_SIZE, runtime_address - end, -MIN_PAGE_SIZE)


class LoadBiasEstimator:
    """Intersects the candidate biases that independent observations give for one load of an object."""

    def __init__(self) -> None:
        self._common_biases: Set[int] | None = None  # None until an observation has candidates

    def add_candidates(self, biases: Set[int]) -> None:
        """Record the `biases` that fit one observation. An empty set is no evidence, and is ignored."""
        if biases:
            self._common_biases = biases if self._common_biases is None else self._common_biases & biases

    def is_consistent(self, bias: int) -> bool:
        """Return whether `bias` fits every recorded observation."""
        return self._common_biases is None or bias in self._common_biases

    def estimate_biases(self, candidates: Set[int]) -> Set[int]:
        """Return the biases that remain for a recorded observation with the given `candidates`.

        A single candidate is final. Otherwise the biases common to all observations apply, if there are any.
        """
        return candidates if len(candidates) == 1 else self._common_biases or candidates


class Segment(NamedTuple):
    address: int
    size: int
    file_offset: int | None
    is_executable: bool


class FileRange(NamedTuple):
    """The run-time addresses from `start` to `end`, which map a file from `file_offset`."""

    start: int
    end: int
    file_offset: int


class LoadedImage:
    """An object's LOAD segments, in ascending order. `may_be_fixed` is set if it may be a non-PIE program."""

    def __init__(self, path: str, segments: list[Segment], may_be_fixed: bool) -> None:
        self.path, self.segments, self.may_be_fixed = path, segments, may_be_fixed
        self.code_segments = [segment for segment in segments if segment.is_executable]
        self.start = segments[0].address - segments[0].address % MIN_PAGE_SIZE
        self.end = max(segment.address + segment.size for segment in segments)

    def is_unrelocated(self, load_address: int) -> bool:
        """Return whether a program whose lowest mapping starts at `load_address` is at its link address.

        patchelf puts a segment below a non-PIE program, and either file may be the indexed one.
        """
        first_addresses = [segment.address for segment in self.segments[:2]]
        return self.may_be_fixed and (0 < load_address < self.start or load_address in first_addresses)

    def overlaps(self, mapped: FileRange, bias: int) -> bool:
        return mapped.start - bias < self.end and self.start < mapped.end - bias


def _iter_page_spans(segment: Segment, mapped: FileRange) -> Iterator[tuple[int, int]]:
    """Yield the start and end of `segment`'s pages, for each page size that the alignment of `mapped` allows."""
    end = segment.address + segment.size
    for page_size in PAGE_SIZES:
        if page_size == MIN_PAGE_SIZE or (mapped.start | mapped.end | mapped.file_offset) % page_size == 0:
            yield segment.address - segment.address % page_size, end + -end % page_size


def _get_offset_bias(segment: Segment, mapped: FileRange) -> int | None:
    """Return the bias, assuming that `mapped` maps `segment` and the executed file has the indexed file offsets."""
    if segment.file_offset is None:
        return None
    return mapped.start - mapped.file_offset + segment.file_offset - segment.address


def _iter_size_matches(image: LoadedImage, mapped: FileRange) -> Iterator[tuple[int, bool]]:
    """For each code segment that has the size of `mapped`, yield the bias and whether the file offsets agree."""
    size = mapped.end - mapped.start
    for segment in image.code_segments:
        # A loader reserves the whole image by mapping its first segment at the image's size.
        is_reservation = segment is image.segments[0] and mapped.file_offset == 0
        for start, end in _iter_page_spans(segment, mapped):
            if size == end - start or (is_reservation and size >= image.end - start):
                yield mapped.start - start, mapped.start - start == _get_offset_bias(segment, mapped)


def find_size_biases(image: LoadedImage, start: int, end: int) -> set[int]:
    """Return the biases under which a code segment has the pages from `start` to `end`, at an unknown file offset."""
    return {bias for bias, _ in _iter_size_matches(image, FileRange(start, end, 0))}


def _is_compatible(image: LoadedImage, mapped: FileRange, bias: int | None) -> bool:
    """Return whether `mapped` is part of a code segment or covers one, under `bias` or else by its file offset."""
    for segment in image.code_segments:
        shift = _get_offset_bias(segment, mapped) if bias is None else bias
        if shift is not None:
            low, high = mapped.start - shift, mapped.end - shift
            for start, end in _iter_page_spans(segment, mapped):
                if start <= low < high <= end or low <= start < end <= high:
                    return True
    return not image.code_segments


class MappingEvidence:
    """Decides how the mappings of one file translate, based on its executable mappings.

    The indexed file's offsets may differ from the executed file's: a debug file has none, and patchelf moves a
    program's code within the file but keeps its addresses and its build id. The size of an executable mapping
    identifies its segment in both.

    `load_address` is the start of the file's lowest mapping, if known. `has_build_id` is set if the object was
    matched by build id, which makes other file offsets the sign of a patched copy and not of another build.
    """

    def __init__(
        self, image: LoadedImage, code_ranges: list[FileRange], load_address: int | None, has_build_id: bool
    ) -> None:
        self._image, self._code_ranges, self._has_build_id = image, code_ranges, has_build_id
        self._load_bias = None if load_address is None else load_address - image.start
        matches = [match for mapped in code_ranges for match in _iter_size_matches(image, mapped)]
        self._size_biases = {bias for bias, _ in matches}
        self._confirmed_biases = {bias for bias, offsets_agree in matches if offsets_agree}

    def find_bias(self, mapped: FileRange) -> int | Failure | None:
        """Return the bias of `mapped`, None if it translates only by file offset, or a `Failure`."""
        image = self._image
        if self._is_at_link_address(mapped):
            return self._check_bias(0)
        if self._confirmed_biases:
            biases = [bias for bias in self._confirmed_biases if image.overlaps(mapped, bias)]
            if not biases and mapped.file_offset:
                return Failure(Reason.OUT_OF_RANGE, f"in a mapping that is no segment of {image.path}")
            return biases[0] if len(biases) == 1 else None
        has_offsets = image.segments[0].file_offset is not None
        biases = [bias for bias in self._size_biases if image.overlaps(mapped, bias)]
        if has_offsets:
            if self._has_build_id and len(biases) == 1:
                return biases[0]
            return self._describe_mismatch() if biases else self._check_bias(None)
        if self._load_bias is not None and (self._load_bias in biases or not biases):
            return self._check_bias(self._load_bias)
        if len(biases) == 1:
            return biases[0]
        return Failure(
            Reason.INSUFFICIENT_DATA,
            f"only the debug file of {image.path} is indexed, and the size of the mapping identifies none of its"
            " segments; index the file that ran",
        )

    def _is_at_link_address(self, mapped: FileRange) -> bool:
        image = self._image
        # A PIE may also be linked at a non-zero address, and then be loaded near it.
        is_relocated = bool(self._confirmed_biases) and 0 not in self._size_biases
        if not image.may_be_fixed or is_relocated or mapped.start >= image.end + PAGE_SIZES[-1]:
            return False
        return image.overlaps(mapped, 0) or any(image.overlaps(code, 0) for code in self._code_ranges)

    def _check_bias(self, bias: int | None) -> int | Failure | None:
        if not self._code_ranges or any(
            _is_compatible(self._image, code, bias) for code in self._code_ranges
        ):
            return bias
        return self._describe_mismatch()

    def _describe_mismatch(self) -> Failure:
        start, end, file_offset = self._code_ranges[0]
        return Failure(
            Reason.BUILD_MISMATCH,
            f"the executable mapping of {end - start:#x} bytes at file offset {file_offset:#x} matches no segment of"
            f" {self._image.path}, which is another build or another copy; index the file that ran",
        )
