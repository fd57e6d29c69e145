"""The load biases that fit run-time addresses, and the mappings of generated layouts for each page size."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cidx.queries.runtime.load_bias import (
    PAGE_SIZES,
    FileRange,
    LoadBiasEstimator,
    LoadedImage,
    MappingEvidence,
    Segment,
    find_aligned_biases,
)


def draw_segments(data, page_size, base):
    """Draw three segments with code in one of the first two. Offsets equal addresses modulo `page_size`."""
    segments, offset, address, code_index = [], 0, base, data.draw(st.integers(0, 1))
    for index in range(3):
        size = data.draw(st.integers(1, 5 * page_size - 1))
        segments.append(Segment(address, size, offset, index == code_index))
        offset, address = offset + size, address + size + page_size
    return segments, segments[code_index]


def map_segment(segment, page_size, bias, file_shift):
    """Return the mapping that a loader makes for `segment`, if its file has it `file_shift` bytes later."""
    padding, end = segment.address % page_size, segment.address + segment.size
    start = bias + segment.address - padding
    return FileRange(start, bias + end + -end % page_size, segment.file_offset - padding + file_shift)


@pytest.mark.parametrize("page_size", PAGE_SIZES)
@given(is_fixed=st.booleans(), is_debug_only=st.booleans(), data=st.data())
def test_code_mapping_gives_the_bias_whatever_the_indexed_offsets(page_size, is_fixed, is_debug_only, data):
    segments, code = draw_segments(data, page_size, 0x400000 * is_fixed)
    bias = 0 if is_fixed else data.draw(st.integers(1 << 20, (1 << 30) - 1)) * page_size
    mapped = map_segment(code, page_size, bias, data.draw(st.integers(0, 2)) * page_size)
    if is_debug_only:
        segments = [segment._replace(file_offset=None) for segment in segments]
    evidence = MappingEvidence(LoadedImage("a.out", segments, is_fixed), [mapped], None, True)
    assert evidence.find_bias(mapped) == bias


def test_mapping_that_identifies_no_segment_of_a_debug_file_gives_a_reason():
    segments = [Segment(address, 0x1800, None, address > 0) for address in (0, 0x2000, 0x4000)]
    for size in 0x1000, 0x2000:  # part of a segment, and either of two
        mapped = FileRange(0x7F0000, 0x7F0000 + size, 0x2000)
        evidence = MappingEvidence(LoadedImage("a.debug", segments, False), [mapped], None, True)
        assert "only the debug file of a.debug" in evidence.find_bias(mapped).message


def test_other_offsets_without_a_build_id_are_not_taken_for_a_patched_library():
    image = LoadedImage("a.so", [Segment(0, 0x800, 0, False), Segment(0x1000, 0x800, 0x1000, True)], False)
    mapped = FileRange(0x7F0000, 0x7F1000, 0x2000)
    assert (
        "matches no segment of a.so"
        in MappingEvidence(image, [mapped], None, False).find_bias(mapped).message
    )


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        (0x1234, 0x1235, [0x7000]),
        (0x1235, 0x2234, []),
        (0x1235, 0x2235, [0x6000]),
        (0x1000, 0x4000, [0x7000, 0x6000, 0x5000]),
        (0x1234, 0x1234, []),
        (0x9000, 0x9300, [-0x1000]),
    ],
)
def test_aligned_biases_put_the_address_in_the_range(start, end, expected):
    assert list(find_aligned_biases(0x8234, start, end)) == expected


def test_estimator_intersects_candidates_and_ignores_empty_sets():
    estimator = LoadBiasEstimator()
    assert estimator.is_consistent(0x1000)
    for biases in {0x1000, 0x2000}, set(), {0x2000, 0x3000}:
        estimator.add_candidates(biases)

    assert estimator.estimate_biases({0x1000, 0x2000}) == estimator.estimate_biases(set()) == {0x2000}
    assert estimator.is_consistent(0x2000)
    assert not estimator.is_consistent(0x1000)


def test_contradictory_observations_keep_their_own_candidates():
    estimator = LoadBiasEstimator()
    observations = [{0x1000, 0x2000}, {0x3000}]
    for biases in observations:
        estimator.add_candidates(biases)

    assert [estimator.estimate_biases(biases) for biases in observations] == observations
