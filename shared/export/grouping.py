"""Running a network on groups of rows of similar length, inside the graph.

Padding a whole request to its longest row would take memory for rows times that length.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import tensorflow as tf

from seqwright.shared.contract import Tensor

Results = TypeVar("Results")


def map_by_length(
    function: Callable[[Tensor], Results], lengths: Tensor, budget: int, empty: Results
) -> Results:
    """The results of `function` for all rows, in their order, computed a group at a time.

    Args:
        function: from a group's row numbers to a nest of tensors with a row for each. What has
            the length of its input must be ragged.
        lengths: [rows].
        budget: the most that a group's rows times its longest may be. A longer row goes alone.
        empty: the results for no rows, which give the types and the shapes.
    """
    order = tf.argsort(lengths, direction="DESCENDING", stable=True)

    def add_group(done: Tensor, results: Results) -> tuple[Tensor, Results]:
        longest = tf.maximum(tf.cast(lengths[order[done]], tf.int32), 1)
        upto = done + tf.maximum(budget // longest, 1)
        added = function(order[done:upto])
        return upto, tf.nest.map_structure(lambda *parts: tf.concat(parts, 0), results, added)

    _, results = tf.while_loop(
        lambda done, _: done < tf.size(order),
        add_group,
        (0, empty),
        (tf.TensorShape([]), tf.nest.map_structure(_with_any_rows, empty)),
        parallel_iterations=1,
    )
    places = tf.math.invert_permutation(order)
    return tf.nest.map_structure(lambda part: tf.gather(part, places), results)


def empty_ragged(dtype: tf.DType) -> Tensor:
    return tf.RaggedTensor.from_row_splits(tf.zeros([0], dtype), [0], validate=False)


def _with_any_rows(part: Tensor) -> Any:
    if isinstance(part, tf.RaggedTensor):
        return tf.RaggedTensorSpec([None, None], part.dtype)
    return tf.TensorShape([None, *part.shape[1:]])
