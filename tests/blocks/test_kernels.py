"""The compiled kernels, at edges that whole runs rarely reach."""

from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrep.blocks.kernels import ids
from distrep.blocks.kernels.numbering import number
from distrep.blocks.kernels.packing import Codec
from distrep.blocks.kernels.text import Text
from distrep.blocks.shuffle import Delivery, addressed, send
from distrep.blocks.sizing import even_runs
from distrep.errors import RunFailed
from distrep.runtime.storage import Folder

integers = st.integers(-(2**63), 2**63 - 1)
rows = st.tuples(
    st.text("ab\0é", max_size=20), integers, st.floats(allow_nan=False), st.integers(0, 3)
)


@given(st.lists(st.lists(rows, min_size=1), min_size=1, max_size=3))
def test_a_shuffle_delivers_every_value_exactly(tmp_path_factory, batches):
    scratch, parcels = Folder.at(str(tmp_path_factory.mktemp("scratch"))), []
    for batch in batches:
        words, whole, real, groups = zip(*batch, strict=True)
        columns = [ids.from_arrow(pa.array(words)), np.array(whole), np.array(real)]
        parcels.append(send(scratch, "test", columns, np.array(groups, np.int32), 4))
    delivery = Delivery(scratch, addressed(parcels, slice(1, 4)))
    for place, group in enumerate(range(1, 4)):
        words = ids.to_arrow(delivery.ids(place)).to_pylist()
        received = zip(words, delivery.integers(1, place), delivery.floats(2, place), strict=True)
        assert list(received) == [row[:3] for batch in batches for row in batch if row[3] == group]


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

    words = ["a long id, number 1", "a long id, number 2", "a long id, number 1"]
    dictionary = ids.Dictionary()
    with patch.object(Text, "hashes", colliding):
        codes = [dictionary.encode(ids.from_arrow(pa.array(w))) for w in (words[:1], words[1:])]
    assert np.concatenate(codes).tolist() == [0, 1, 0]
    assert ids.to_arrow(dictionary.distinct).to_pylist() == words[:2]


@given(st.lists(st.lists(st.text("ab\0", max_size=10), max_size=40), min_size=1, max_size=6))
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
