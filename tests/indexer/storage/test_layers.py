"""The layer table and the planner, without an index."""

import itertools

import pytest

from cidx.indexer.model.objects import (
    HAS_LINES,
    HAS_SCOPES,
    HAS_SECTIONS,
    HAS_SEGMENTS,
    NO_DEBUG,
    NO_IMAGE,
    Problem,
)
from cidx.indexer.storage.layers import (
    CODE,
    DEBUG,
    IMAGE,
    LAYERS,
    FileOffer,
    LayerState,
    can_change_decoder,
    is_improvement,
    plan_update,
)
from cidx.indexer.storage.removal import ALL_LAYER_NAMES, list_layer_tables
from cidx.store.schema import tables
from cidx.store.schema.catalog import objects, provenance

FULL = LayerState(HAS_SECTIONS, HAS_SCOPES, 100, "capstone 5", "aa")
STRIPPED = LayerState(HAS_SECTIONS, NO_DEBUG, 10, "capstone 5")
DEBUG_ONLY = LayerState(NO_IMAGE, HAS_SCOPES, 100, None, "bb")


def test_each_column_belongs_to_one_layer_or_to_the_whole_object():
    object_columns = [name for layer in LAYERS for name in layer.object_columns]
    provenance_columns = [name for layer in LAYERS for name in layer.provenance_columns]
    assert sorted([*object_columns, "id", "parent_id", "state", "indexed_at"]) == sorted(objects.c.keys())
    assert sorted([*provenance_columns, "id", "object_id", "complete", "digests"]) == sorted(
        provenance.c.keys()
    )


def test_layer_names_cover_every_table_of_an_object():
    assert all(list_layer_tables(layer.name) for layer in LAYERS)
    assert list_layer_tables(*ALL_LAYER_NAMES) == [
        table for table in tables.tables.values() if "object_id" in table.c
    ]


def test_new_object_gets_every_layer():
    assert plan_update(None, FileOffer(STRIPPED)).layers == LAYERS


@pytest.mark.parametrize("make_offer", [FileOffer, LayerState._make], ids=["file", "index"])
@pytest.mark.parametrize(
    ("stored", "offered", "expected"),
    [
        (FULL, FULL, ()),
        (FULL, STRIPPED, ()),
        (FULL, DEBUG_ONLY, ()),
        (STRIPPED, DEBUG_ONLY, (DEBUG, CODE)),
        (DEBUG_ONLY, STRIPPED, (IMAGE, CODE)),
        (STRIPPED._replace(image_grade=HAS_SEGMENTS), FULL, LAYERS),
        (FULL._replace(debug_grade=HAS_LINES), FULL, (DEBUG, CODE)),
        (STRIPPED, STRIPPED._replace(symbol_count=11), (CODE,)),
        (STRIPPED._replace(decoder=None), STRIPPED, (CODE,)),
        (STRIPPED._replace(decoder=None, undecoded_count=1), STRIPPED._replace(decoder=None), ()),
        (STRIPPED, STRIPPED._replace(decoder="llvm 18"), ()),
    ],
)
def test_only_layers_that_improve_are_replaced(stored, offered, expected, make_offer):
    assert plan_update(stored, make_offer(offered)).layers == expected


def test_named_decoder_replaces_only_a_different_one():
    other = STRIPPED._replace(decoder="llvm 18")
    assert plan_update(STRIPPED, FileOffer(other, insists_on_decoder=True)).layers == (CODE,)
    assert plan_update(STRIPPED, FileOffer(STRIPPED, insists_on_decoder=True)).layers == ()


def test_decoder_matters_only_for_undecoded_code_or_on_request():
    assert not can_change_decoder(FULL, False) and not can_change_decoder(DEBUG_ONLY, True)
    assert can_change_decoder(FULL, True) and can_change_decoder(FULL._replace(undecoded_count=1), False)


@pytest.mark.parametrize(
    ("stored", "offered", "expected"),
    [
        (FULL._replace(missing_count=1), FileOffer(FULL), False),
        (FULL._replace(missing_count=1), FileOffer(FULL, may_find_missing_files=True), True),
        (FULL._replace(damaged_count=1), FileOffer(FULL, may_find_missing_files=True), False),
        (FULL._replace(damaged_count=1), FileOffer(DEBUG_ONLY), True),
        (FULL._replace(damaged_count=1), FileOffer(DEBUG_ONLY._replace(debug_grade=HAS_LINES)), False),
    ],
)
def test_debug_information_is_retried_only_if_its_input_may_differ(stored, offered, expected):
    plan = plan_update(stored, offered)
    assert (plan.is_retry, plan.layers) == (expected, (DEBUG, CODE) if expected else ())


def test_retry_is_kept_only_if_it_loses_less_or_adds_something_else():
    stored, losses = (
        FULL._replace(damaged_count=2),
        [Problem("damaged", "unit 1"), Problem("missing", "a.dwo")],
    )
    retry = plan_update(stored, FileOffer(DEBUG_ONLY))
    assert is_improvement(retry, stored, stored.decoder, losses[:1])
    assert not is_improvement(retry, stored, stored.decoder, losses)
    with_symbols = plan_update(stored, FileOffer(DEBUG_ONLY._replace(symbol_count=101)))
    assert is_improvement(with_symbols, stored, stored.decoder, losses)


def test_partly_decoded_code_is_kept_if_the_same_decoder_fails_again():
    stored = STRIPPED._replace(undecoded_count=1)
    plan = plan_update(stored, FileOffer(STRIPPED))
    assert plan.layers == (CODE,) and is_improvement(plan, stored, stored.decoder, [])
    assert not is_improvement(plan, stored, stored.decoder, [Problem("no_decoder", "not installed")])


def test_indexed_copy_with_fewer_losses_is_better():
    damaged = FULL._replace(damaged_count=1)
    assert plan_update(damaged, FULL).layers == (DEBUG, CODE) and plan_update(FULL, damaged).layers == ()


def test_code_is_copied_only_from_a_copy_that_lacks_nothing():
    for stored, offered in itertools.permutations([FULL, STRIPPED, DEBUG_ONLY], 2):
        assert plan_update(stored, offered).copies_code == (offered is FULL)
        assert not plan_update(stored, FileOffer(offered)).copies_code


@pytest.mark.parametrize(
    ("stored", "offered", "expected"),
    [
        (STRIPPED, FileOffer(FULL), {"unsupported", "missing", "damaged", "no_decoder"}),
        (STRIPPED, FileOffer(DEBUG_ONLY), {"missing", "damaged", "no_decoder"}),
        (DEBUG_ONLY, FileOffer(STRIPPED), {"no_decoder"}),
        (STRIPPED, FULL, {"missing", "damaged", "no_decoder"}),
        (DEBUG_ONLY, STRIPPED, {"unsupported", "no_decoder"}),
    ],
)
def test_problems_are_stale_if_the_update_would_report_them_again(stored, offered, expected):
    assert set(plan_update(stored, offered).stale_problem_kinds) == expected
