"""The loss of connectionist temporal classification (Graves et al. 2006).

The network gives a symbol or a blank for each frame. Such a path spells a transcript once repeats
are merged and blanks removed, and the transcript's probability is the sum over all its paths.

TensorFlow has two versions. The dense one is wrong on long input with many blanks, and the sparse
one cannot be compiled with the rest of the step. This one is tested against the sparse one.
"""

from typing import Any

from keras import ops

from seqwright.shared.contract import Tensor
from seqwright.shared.layers.sequences import length_mask, lengths_of, scan, time_major

_LOG_ZERO = -1e30


def ctc_loss(logits: Tensor, frames: Tensor, labels: Tensor) -> Tensor:
    """The negative log-likelihood [batch] of `labels`; infinite if there are too few `frames`.

    `logits` is [batch, time, symbols] and `labels` is [batch, letters]. Id 0 is the blank in
    `logits` and padding in `labels`.
    """
    # A path moves through the states: blank, first letter, blank, second letter, ..., blank.
    with_blanks = ops.stack([ops.zeros_like(labels), labels], axis=2)
    states = ops.pad(ops.reshape(with_blanks, (ops.shape(labels)[0], -1)), [[0, 0], [0, 1]])
    may_skip_blank = (states > 0) & ops.not_equal(states, _shifted(states, 2, 0))
    log_probs = ops.log_softmax(ops.cast(logits, "float32"))
    emissions = ops.einsum("btv,bsv->tbs", log_probs, ops.one_hot(states, logits.shape[-1]))

    def forward(alpha: Tensor, inputs: Any) -> tuple[Tensor, Any]:
        """One step of the forward algorithm, on the log-probabilities `alpha` [batch, states]."""
        emission, mask = inputs
        skipping = ops.where(may_skip_blank, _shifted(alpha, 2, _LOG_ZERO), _LOG_ZERO)
        arriving = ops.logsumexp(
            ops.stack([alpha, _shifted(alpha, 1, _LOG_ZERO), skipping]), axis=0
        )
        return ops.where(mask[:, None], arriving + emission, alpha), ()

    position = ops.arange(ops.shape(states)[1])[None, :]
    start = ops.where(ops.equal(position, ops.zeros_like(states)), 0.0, _LOG_ZERO)
    alpha, _ = scan(forward, start, (emissions, time_major(length_mask(frames, logits))))
    states_left = 2 * lengths_of(labels)[:, None] - position
    is_final = (states_left >= 0) & (states_left <= 1)  # the last letter, or the blank after it
    loss = -ops.logsumexp(ops.where(is_final, alpha, _LOG_ZERO), axis=1)
    return ops.where(loss < -_LOG_ZERO / 2, loss, float("inf"))


def _shifted(rows: Tensor, by: int, fill: float) -> Tensor:
    return ops.pad(rows, [[0, 0], [by, 0]], constant_values=fill)[:, :-by]
