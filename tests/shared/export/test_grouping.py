import pytest
import tensorflow as tf

from seqwright.shared.export.grouping import empty_ragged, map_by_length

BUDGET = 12


@tf.function(input_signature=[tf.TensorSpec([None], tf.int32)], autograph=False)
def counted(lengths):
    """For each row: the numbers below its length, and the shape of its padded group."""

    def of_group(group):
        numbers = tf.ragged.range(tf.gather(lengths, group))
        return numbers, tf.tile([tf.shape(numbers.to_tensor())], [tf.size(group), 1])

    empty = empty_ragged(tf.int32), tf.zeros([0, 2], tf.int32)
    return map_by_length(of_group, lengths, BUDGET, empty)


@pytest.mark.parametrize("lengths", [[], [0, 0], [2, 50, 0, 3, 6, 1, 2, 5, 3, 12]])
def test_rows_come_back_in_order_from_groups_within_the_budget(lengths):
    numbers, shapes = counted(lengths)
    assert numbers.to_list() == [list(range(length)) for length in lengths]
    assert all(rows == 1 or rows * width <= BUDGET for rows, width in shapes.numpy())


def test_short_rows_stay_together_beside_a_long_one():
    assert counted([2, 50, 3, 1])[1].numpy().tolist() == [[3, 3], [1, 50], [3, 3], [3, 3]]
