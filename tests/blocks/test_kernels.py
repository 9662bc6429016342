"""The compiled kernels, at edges that whole runs rarely reach."""

from itertools import pairwise, repeat
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from distrep.blocks.kernels import ids
from distrep.blocks.kernels.numbering import number
from distrep.blocks.kernels.packing import Codec
from distrep.blocks.kernels.text import Text
from distrep.blocks.regroup import regroup
from distrep.blocks.shuffle import Delivery, send, signed
from distrep.blocks.sizing import TaskSizes, even_runs
from distrep.errors import RunFailed
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder

integers = st.integers(-(2**63), 2**63 - 1)
uuids = st.uuids().map(str)


@st.composite
def nearly(draw, texts):
    text = draw(texts)
    place = draw(st.integers(0, len(text)))
    return text[:place] + draw(st.sampled_from("-0aAgG/:@`\0é")) + text[place + 1 :]


in_hex = st.one_of(
    uuids, uuids.map(str.upper), *(st.text(digits, max_size=38) for digits in ("09af", "09AF"))
)
text_ids = st.one_of(in_hex, nearly(in_hex), st.text("ab\0é", max_size=40))
rows = st.tuples(text_ids, integers, st.floats(allow_nan=False), st.integers(0, 6))


@given(st.lists(text_ids))
@settings(max_examples=300)
def test_text_ids_keep_their_spelling(words):
    keys = ids.from_arrow(pa.array(["cut off", *words], pa.string())[1:])
    assert ids.to_arrow(keys).to_pylist() == words
    alone = [ids.groups_of(ids.from_arrow(pa.array([word])), 1000)[0] for word in words]
    assert ids.groups_of(keys, 1000).tolist() == alone


@given(st.lists(st.one_of(uuids, uuids.map(str.upper), st.text("0123456789", max_size=32))))
def test_numbers_and_uuids_fit_in_two_words(words):
    assert ids.from_arrow(pa.array(words, pa.string())).tails is None


@given(
    st.lists(st.lists(rows, min_size=1), min_size=1, max_size=3),
    st.sampled_from([(), (3,), (4, 2)]),
    st.integers(1, 9),
)
def test_a_shuffle_delivers_every_value_exactly(tmp_path_factory, batches, spans, most_rows):
    scratch, parcels = Folder.at(str(tmp_path_factory.mktemp("scratch"))), []
    for batch in batches:
        words, whole, real, groups = zip(*batch, strict=True)
        columns = [ids.from_arrow(pa.array(words)), np.array(whole), np.array(real)]
        parcels.append(send(scratch, "test", columns, np.array(groups, np.int32), 7, spans))
    regrouped, received = regroup(Runner(2, 0, 0), scratch, signed(parcels), most_rows), []
    for share in regrouped.shares(2, most_rows):
        delivery = Delivery(scratch, regrouped[share])
        for place, group in enumerate(range(7)[share]):
            words = ids.to_arrow(delivery.ids(place)).to_pylist()
            values = delivery.integers(1, place), delivery.floats(2, place)
            received += zip(words, *values, repeat(group), delivery.senders(place))
    sent = [(*row, sender) for sender, batch in enumerate(batches) for row in batch]
    assert received == sorted(sent, key=lambda row: row[3])


@given(st.integers(1, 10**6), st.integers(1, 10**5), st.integers(2, 50))
def test_no_step_cuts_a_parcel_for_more_tasks_than_the_fan_out(groups, buckets, fan_out):
    spans = TaskSizes(1, 1, groups, groups, buckets, fan_out).spans(groups)
    assert all(-(-wide // narrow) <= fan_out for wide, narrow in pairwise([groups, *spans]))
    assert all(wide % narrow == 0 for wide, narrow in pairwise(spans))
    assert fan_out ** len(spans) < max(min(groups, buckets), 2) <= fan_out ** (len(spans) + 1)


def test_a_scratch_file_cut_short_is_never_read_past_its_end(tmp_path):
    scratch = Folder.at(str(tmp_path))
    parcel = send(scratch, "test", [np.arange(1000)], np.zeros(1000, np.int32), 1)
    (tmp_path / parcel.name).write_bytes(b"short")
    with pytest.raises(RunFailed, match="cut short"):
        Delivery(scratch, [parcel])


def test_half_stars_take_one_byte():
    assert Codec.fitting(np.arange(1, 11) / 2).width == 1


@pytest.mark.parametrize("distinct", [1, 8191, 8192, 8193, 300_000])
def test_numbering_survives_the_growth_of_its_table(distinct):
    keys = np.random.default_rng(0).permutation(np.tile(np.arange(distinct) << 40, 2))
    codes, first_rows = number(keys)
    assert np.array_equal(first_rows, np.sort(np.unique(keys, return_index=True)[1]))
    assert np.array_equal(keys[first_rows][codes], keys)


def test_ids_that_share_a_hash_stay_apart():
    real = Text.hashes

    def colliding(text, seed):
        return real(text, seed) * (seed > 1)

    words = [f"an id with a long tail, number {n}" for n in (1, 2, 1)]
    dictionary = ids.Dictionary()
    with patch.object(Text, "hashes", colliding):
        codes = [dictionary.encode(ids.from_arrow(pa.array(w))) for w in (words[:1], words[1:])]
    assert np.concatenate(codes).tolist() == [0, 1, 0]
    assert ids.to_arrow(dictionary.distinct).to_pylist() == words[:2]


@given(
    st.lists(
        st.lists(text_ids | st.sampled_from(["a", "a" * 40]), max_size=20), min_size=1, max_size=6
    )
)
def test_a_dictionary_keeps_its_codes_from_batch_to_batch(batches):
    dictionary, expected = ids.Dictionary(), {}
    for words in batches:
        codes = dictionary.encode(ids.from_arrow(pa.array(words, pa.string())))
        assert codes.tolist() == [expected.setdefault(word, len(expected)) for word in words]
    assert ids.to_arrow(dictionary.distinct).to_pylist() == list(expected)


@given(st.lists(st.integers(0, 50), min_size=1), st.integers(1, 4), st.integers(1, 60))
def test_even_runs_cover_everything_within_the_limit(sizes, slots, limit):
    shares = [sizes[share] for share in even_runs(np.array(sizes), slots, limit)]
    assert [size for share in shares for size in share] == sizes
    assert all(sum(share) <= limit or np.count_nonzero(share) == 1 for share in shares)
