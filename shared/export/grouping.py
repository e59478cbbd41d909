"""Length bucketing inside the graph: running a network on groups of rows of similar length.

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
        function: maps a group's row indices to a nest of tensors with a row for each. Outputs
            whose length depends on the input must be ragged.
        lengths: [rows].
        budget: maximum padded size of a group (rows times longest). A longer row goes alone.
        empty: the results for no rows, which give the types and the shapes.
    """
    order = tf.argsort(lengths, direction="DESCENDING", stable=True)

    def add_group(done: Tensor, results: Results) -> tuple[Tensor, Results]:
        longest = tf.maximum(tf.cast(lengths[order[done]], tf.int32), 1)
        stop = done + tf.maximum(budget // longest, 1)
        added = function(order[done:stop])
        return stop, tf.nest.map_structure(lambda *parts: tf.concat(parts, 0), results, added)

    _, results = tf.while_loop(
        lambda done, _: done < tf.size(order),
        add_group,
        (0, empty),
        (tf.TensorShape([]), tf.nest.map_structure(_shape_invariant, empty)),
        parallel_iterations=1,
    )
    inverse = tf.math.invert_permutation(order)
    return tf.nest.map_structure(lambda part: tf.gather(part, inverse), results)


def empty_ragged(dtype: tf.DType) -> Tensor:
    return tf.RaggedTensor.from_row_splits(tf.zeros([0], dtype), [0], validate=False)


def _shape_invariant(part: Tensor) -> Any:
    if isinstance(part, tf.RaggedTensor):
        return tf.RaggedTensorSpec([None, None], part.dtype)
    return tf.TensorShape([None, *part.shape[1:]])
