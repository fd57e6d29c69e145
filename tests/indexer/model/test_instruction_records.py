"""Forms keep their text and their identity on the way from a decoder to the writer."""

import random

import pytest
from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.enums import FORM_SIZE_SHIFT
from cidx.indexer.model.instruction_records import FormNumbering, pack_instructions
from cidx.isa.model import SIZE_SHIFT, DecodedRows


def generate_form(generator):
    """Return a form of up to about 3 words. Many differ in one character or only in a field boundary."""
    text = "".join(generator.choices("a\0é ", [20, 1, 1, 2], k=generator.randrange(26)))
    return generator.choice(["a32", "t32"]), generator.choice(["b", "ba"]), text, generator.choice([2, 4])


def make_chunk(forms, uses):
    isas, mnemonics, operands, sizes = map(list, zip(*forms, strict=True))
    rows, traits = vec[i64](range(len(uses))), vec[i64]([size << SIZE_SHIFT for size in sizes])
    return pack_instructions(DecodedRows(rows, vec[i64](uses), rows, mnemonics, operands, traits, isas))


@pytest.mark.parametrize("seed", range(4))
def test_each_used_form_is_stored_once_in_order_of_first_use(seed):
    generator, numbering = random.Random(seed), FormNumbering()
    used, stored = [], []
    for _ in range(12):
        forms = [generate_form(generator) for _ in range(generator.randrange(1, 900))]
        uses = generator.choices(range(len(forms)), k=generator.randrange(1200))
        chunk = make_chunk(forms, uses)
        form_ids = numbering.intern_records(chunk.records)
        new = numbering.take_new_forms()
        sizes = [traits >> FORM_SIZE_SHIFT for traits in new["traits"]]
        stored += zip(new["isa"], new["mnemonic"], new["operands"], sizes, strict=True)
        used += [forms[use] for use in uses]
        assert [stored[form_ids[index]] for index in chunk.forms] == [forms[use] for use in uses]
    assert stored == list(dict.fromkeys(used))
