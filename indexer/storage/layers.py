"""The three layers of an object's rows, and the policy that decides which of them an update replaces.

An update only adds: a layer is replaced only from a file or an index that has more of it. Nothing here does I/O.
"""

from collections.abc import Collection
from typing import NamedTuple

from cidx.indexer.model.objects import NO_DEBUG, NO_IMAGE, Problem


class LayerSpec(NamedTuple):
    """The metadata that is replaced together with a layer's rows."""

    name: str  # as the schema's tables declare it
    object_columns: tuple[str, ...]  # of `objects`
    provenance_columns: tuple[str, ...]  # of `_provenance`
    problem_kinds: tuple[str, ...]


IMAGE = LayerSpec(
    "image",
    (
        *("path", "name", "kind", "build_id", "sha256", "size", "member", "container_offset"),
        *("has_code", "lines_only"),
        *("arch", "isa", "bits", "big_endian", "cpu", "target", "format"),
        *("memory_space", "trace_id", "live_from", "live_until"),
    ),
    ("image_grade", "code_digest", "debug_link", "is_image_outdated"),
    ("unsupported",),
)
DEBUG = LayerSpec(
    "debug",
    ("has_lines", "debug_path"),
    ("debug_grade", "debug_sha256", "awaited", "is_debug_outdated"),
    ("missing", "damaged"),
)
CODE = LayerSpec("code", ("decoder",), ("symbol_count",), ("no_decoder",))
LAYERS = (IMAGE, DEBUG, CODE)


class LayerState(NamedTuple):
    """How much of each layer an indexed object has, or a file offers."""

    image_grade: int = NO_IMAGE
    debug_grade: int = NO_DEBUG
    symbol_count: int = 0
    decoder: str | None = None
    debug_sha256: str | None = None
    # The numbers of recorded problems of the kinds missing, damaged and no_decoder.
    missing_count: int = 0
    damaged_count: int = 0
    undecoded_count: int = 0
    # Its `image_grade` is NO_IMAGE, but unlike a debug-only file it has the file offsets of its sections.
    is_lines_only: bool = False
    # An earlier format wrote the layer, without values that its file gives. The first implies the code layer.
    is_image_outdated: bool = False
    is_debug_outdated: bool = False

    @property
    def image_rank(self) -> tuple[int, bool, bool]:
        return self.image_grade, self.is_lines_only, not self.is_image_outdated

    @property
    def loss_count(self) -> int:
        return self.missing_count + self.damaged_count


class FileOffer(NamedTuple):
    """A file that has been probed but not read, so that its problems are not known yet."""

    layers: LayerState  # its `decoder` is the one that would decode it, if one is available
    may_find_missing_files: bool = False  # the debug files that the stored object lacks may now be found
    insists_on_decoder: bool = False  # the user named the decoder


class UpdatePlan(NamedTuple):
    """What an update replaces. It is valid until the stored object changes."""

    layers: tuple[LayerSpec, ...] = ()
    stale_problem_kinds: tuple[str, ...] = ()
    is_retry: bool = False  # debug information is read again, and kept only if less of it is lost
    copies_code: bool = False  # the offered code layer's inputs include all those of the stored one
    is_refresh: bool = False  # outdated debug information is read again, and kept unless more of it is lost


NEW_OBJECT_PLAN = UpdatePlan(LAYERS)


def plan_update(stored: LayerState | None, offered: LayerState | FileOffer) -> UpdatePlan:
    """Plan the update of the object `stored`, or of a new one, from another indexed copy or from a file.

    The code layer depends on the image, the symbols and the lines, so it is replaced if any of them improves.
    """
    if stored is None:
        return NEW_OBJECT_PLAN
    if isinstance(offered, FileOffer):
        state, is_retry = offered.layers, _can_recover_losses(stored, offered)
        is_refresh = stored.is_debug_outdated and state.debug_grade == stored.debug_grade
        has_better_debug = is_retry or is_refresh or state.debug_grade > stored.debug_grade
        has_better_decoder = can_change_decoder(stored, offered.insists_on_decoder) and (
            state.decoder != stored.decoder or stored.undecoded_count > 0
        )
    else:
        state, is_retry, is_refresh = offered, False, False
        has_better_debug = _rank_debug(state) > _rank_debug(stored)
        has_better_decoder = not stored.decoder
    has_better_image = state.image_rank > stored.image_rank
    has_other_gain = (
        has_better_image
        or state.symbol_count > stored.symbol_count
        or (has_better_decoder and bool(state.decoder))
    )
    if not has_better_debug and not has_other_gain:
        return UpdatePlan()
    layers = (*([IMAGE] if has_better_image else []), *([DEBUG] if has_better_debug else []), CODE)
    if isinstance(offered, FileOffer):
        # Both the image's reader and DWARF's report unsupported data, so both must run for that to be stale.
        rereads_all = has_better_debug and state.image_grade >= stored.image_grade
        stale_layers = LAYERS if rereads_all else tuple(layer for layer in layers if layer is not IMAGE)
        is_retry = is_retry and not has_other_gain and not is_refresh
        return UpdatePlan(layers, _list_problem_kinds(stale_layers), is_retry, is_refresh=is_refresh)
    return UpdatePlan(layers, _list_problem_kinds(layers), copies_code=_is_superset(offered, stored))


def can_change_decoder(stored: LayerState, insists_on_decoder: bool) -> bool:
    """Whether a file's decoder can matter to `plan_update`. If not, a build need not load the decoder."""
    return stored.image_grade != NO_IMAGE and (
        insists_on_decoder or not stored.decoder or stored.undecoded_count > 0
    )


def is_improvement(
    plan: UpdatePlan, stored: LayerState, decoder: str | None, problems: Collection[Problem]
) -> bool:
    """Whether to keep the rows of an executed `plan`, given the `decoder` that it used and its `problems`."""
    losses = {problem for problem in problems if problem.kind in DEBUG.problem_kinds}
    if plan.is_retry and len(losses) >= stored.loss_count:
        return False
    if plan.is_refresh and len(losses) > stored.loss_count:
        return False
    has_undecoded_code = any(problem.kind in CODE.problem_kinds for problem in problems)
    return DEBUG in plan.layers or not (has_undecoded_code and decoder and decoder == stored.decoder)


def _can_recover_losses(stored: LayerState, offered: FileOffer) -> bool:
    """Whether reading debug information of the same grade again may give what was missing or damaged."""
    is_other_file = (offered.layers.debug_sha256 or "") != (stored.debug_sha256 or "")
    return NO_DEBUG < offered.layers.debug_grade == stored.debug_grade and (
        (stored.missing_count > 0 and offered.may_find_missing_files)
        or (stored.loss_count > 0 and is_other_file)
    )


def _rank_debug(state: LayerState) -> tuple[int, int, bool]:
    return state.debug_grade, -state.loss_count, not state.is_debug_outdated


def _is_superset(first: LayerState, second: LayerState) -> bool:
    """Return whether the inputs of the code layer of `first` include all those of `second`."""
    return (
        first.image_rank >= second.image_rank
        and _rank_debug(first) >= _rank_debug(second)
        and first.symbol_count >= second.symbol_count
        and bool(first.decoder or not second.decoder)
    )


def _list_problem_kinds(layers: tuple[LayerSpec, ...]) -> tuple[str, ...]:
    return tuple(kind for layer in layers for kind in layer.problem_kinds)
