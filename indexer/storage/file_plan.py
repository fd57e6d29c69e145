"""Describing a probed file to the planner. The I/O that a plan depends on is done here."""

from contextlib import suppress
from typing import NamedTuple

from cidx.core.errors import DecoderUnavailable
from cidx.core.file_stamps import has_new_file
from cidx.indexer.model.objects import NO_IMAGE, Options, ProbeResult
from cidx.indexer.storage.identity import IndexedObjectState, list_object_files, select_debug_source
from cidx.indexer.storage.layers import (
    NEW_OBJECT_PLAN,
    FileOffer,
    LayerState,
    UpdatePlan,
    can_change_decoder,
    plan_update,
)
from cidx.isa.decoders.registry import get_decoder_name


class Plan(NamedTuple):
    """The object that a file is written to, if it is indexed already, and the layers to write."""

    existing: IndexedObjectState | None
    update: UpdatePlan = NEW_OBJECT_PLAN


def describe_image(probe_result: ProbeResult, options: Options) -> LayerState:
    """Return how much of the image of `probe_result` a build with `options` stores."""
    image_grade = probe_result.layers.image_grade
    if options.lines_only and probe_result.machine and image_grade != NO_IMAGE:
        return LayerState(is_lines_only=True)
    return LayerState(image_grade)


def plan_file(probe_result: ProbeResult, existing: IndexedObjectState | None, options: Options) -> Plan:
    if existing is None:
        return Plan(None)
    decoder = None
    if probe_result.machine and can_change_decoder(existing.layers, options.force_decoder):
        with suppress(DecoderUnavailable):
            decoder = get_decoder_name(probe_result.machine, options.decoder)
    offer = _make_offer(
        probe_result, existing, options, describe_image(probe_result, options)._replace(decoder=decoder)
    )
    return Plan(existing, plan_update(existing.layers, offer))


def has_more_source_information(
    probe_result: ProbeResult, existing: IndexedObjectState, options: Options
) -> bool:
    """Return whether `probe_result` would add debug information or symbols to `existing`."""
    return bool(
        plan_update(existing.layers, _make_offer(probe_result, existing, options, LayerState())).layers
    )


def _make_offer(
    probe_result: ProbeResult,
    existing: IndexedObjectState,
    options: Options,
    image: LayerState,
) -> FileOffer:
    debug = select_debug_source(probe_result)
    symbol_count = list_object_files(probe_result)[-1].layers.symbol_count
    return FileOffer(
        image._replace(
            debug_grade=debug.layers.debug_grade,
            symbol_count=symbol_count,
            debug_sha256=debug.identity.sha256,
        ),
        bool(
            existing.layers.missing_count
            and (options.debug_dirs or debug.supplement_path or has_new_file(existing.debug_file_signatures))
        ),
        options.force_decoder,
    )
