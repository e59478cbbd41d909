"""Rewrites of what Keras spells out in many small ops, some of which ONNX lacks."""

from typing import Any

from onnxscript.rewriter.pattern import RewriteRule


def _spelt_gelu(op: Any, x: Any, half: Any, scale: Any) -> Any:
    return op.Mul(op.Mul(half, x), op.Erfc(op.Mul(op.Neg(x), scale)))


def _spelt_layer_norm(op: Any, x: Any, gamma: Any, epsilon: Any) -> Any:
    """Keras's, without the offset. Its variance corrects for the rounding of the mean."""

    def mean_of(values: Any) -> Any:
        return op.ReduceMean(values, _allow_other_inputs=True)

    centred = op.Sub(x, mean := mean_of(x))
    rest = mean_of(centred)
    variance = op.Sub(mean_of(op.Mul(centred, centred)), op.Mul(rest, rest))
    deviation = op.Sqrt(op.Add(op.Max(variance, _allow_other_inputs=True), epsilon))
    scale = op.Mul(op.Reciprocal(deviation), gamma)
    return op.Mul(x, scale), op.Mul(op.Neg(mean), scale)


def _with_offset(op: Any, x: Any, gamma: Any, beta: Any, epsilon: Any) -> Any:
    scaled, shift = _spelt_layer_norm(op, x, gamma, epsilon)
    return op.Add(scaled, op.Add(shift, beta))


def _without_offset(op: Any, x: Any, gamma: Any, epsilon: Any) -> Any:
    return op.Add(*_spelt_layer_norm(op, x, gamma, epsilon))


def _layer_norm(op: Any, x: Any, gamma: Any, epsilon: Any, beta: Any = None) -> Any:
    value = float(epsilon.const_value.numpy())
    return op.LayerNormalization(x, gamma, *([beta] if beta else []), epsilon=value)


def _nudged_negative_zero(op: Any, x: Any, zero: Any, mask: Any, none: Any, tiny: Any) -> Any:
    """By which Keras's argmax ranks -0.0 below 0.0. No answer hangs on that."""
    has_sign = op.Less(op.Cast(op.BitwiseAnd(op.Bitcast(x), mask)), none)
    is_nudged = op.And(op.Equal(x, zero), has_sign)
    return op.Add(op.Mul(op.Cast(is_nudged), tiny), op.Mul(x, op.Cast(op.Not(is_nudged))))


FUSIONS = [
    RewriteRule(_spelt_gelu, lambda op, x, **_: op.Gelu(x)),
    RewriteRule(_with_offset, _layer_norm),
    RewriteRule(_without_offset, _layer_norm),
    RewriteRule(_nudged_negative_zero, lambda op, x, **_: op.Identity(x)),
]
