import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from seqwright.shared.config.sections import TrainingConfig
from seqwright.shared.data.batching import ArrayCache, BucketedBatches, Shard, bucket_limits
from seqwright.shared.errors import Origin


@given(st.lists(st.integers(1, 12), min_size=1, max_size=30), st.integers(1, 4))
def test_buckets_pad_as_little_as_any_choice_of_widths(lengths, buckets):
    def cells(limits):
        return sum(min(limit for limit in limits if limit >= length) for length in lengths)

    choices = itertools.combinations(range(1, 13), buckets - 1)
    limits = bucket_limits(np.array(lengths), buckets)
    assert len(limits) <= buckets
    assert cells(limits) == min(cells([*choice, max(lengths)]) for choice in choices)


def batches(seed):
    cache = ArrayCache(
        (Origin("a", n + 1), {"ids": np.full(1 + n % 17, n + 1, np.int32)}) for n in range(200)
    )
    return BucketedBatches(cache, TrainingConfig(batch_tokens=64, shapes=3, seed=seed))


def test_an_epoch_holds_every_example_once_and_whole_in_few_shapes():
    source = batches(0)
    epoch = [source.read(source.per_epoch + index)["ids"] for index in range(source.per_epoch)]
    counts = np.bincount(np.concatenate([batch.ravel() for batch in epoch]))
    assert counts[1:].tolist() == [1 + n % 17 for n in range(200)]
    assert len({batch.shape for batch in epoch}) == 3
    assert max(batch.size for batch in epoch) <= 64


def test_a_batch_follows_from_the_seed_and_its_index():
    in_order = [
        source.read(index)["ids"].tolist() for source in [batches(0)] for index in range(90)
    ]
    assert batches(0).read(77)["ids"].tolist() == in_order[77]
    assert batches(1).read(77)["ids"].tolist() != in_order[77]
    assert in_order[:5] != in_order[batches(0).per_epoch :][:5]


def test_the_shards_of_a_batch_are_its_rows_and_it_knows_their_lines():
    source = batches(0)
    for index in range(10):
        whole = source.read(index)["ids"]
        joined = np.concatenate([source.read(index, Shard(n, 2, 6))["ids"] for n in (0, 2, 4)])
        assert len(joined) % 6 == 0 and not joined[len(whole) :].any()
        np.testing.assert_array_equal(joined[: len(whole)], whole)
        assert [origin.line for origin in source.origins(index)] == [*filter(None, whole[:, 0])]
