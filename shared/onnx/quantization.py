"""int8 for the dense layers and the embedding tables, in standard ONNX ops.

Weights have a scale for each output. Activations get one for each token as the model runs, so an
answer does not depend on its batch. ONNX Runtime's own quantiser scales a whole batch at once.
"""

import itertools
from functools import partial
from typing import Any

import numpy as np
import onnx_ir as ir
from onnxscript.rewriter.pattern import RewriteRule

from seqwright.shared.onnx.conversion import rewrite

KERNEL_LEVELS = 64
"""A CPU without VNNI adds two products in 16 bits, which holds 2 × 255 × 64 and no more."""
LEVELS, ZERO_POINT = 127, 128
MIN_KERNEL_SIDE, MIN_TABLE_SIDE = 256, 16
"""With a smaller kernel, scaling the activations takes longer than int8 saves."""


def quantize(model: ir.Model) -> None:
    numbers, quantized_inputs = itertools.count(), dict[ir.Value, tuple[ir.Value, ir.Value]]()

    def constant(values: Any) -> ir.Value:
        name = f"quantized_{next(numbers)}"
        value = ir.val(name, const_value=ir.tensor(np.asarray(values), name=name))
        model.graph.register_initializer(value)
        return value

    def by_row(op: Any, x: ir.Value) -> tuple[ir.Value, ir.Value]:
        """As uint8 with its scales. The projections of one attention layer share them."""
        if x not in quantized_inputs:
            peak = op.ReduceMax(op.Abs(x), constant([-1]))
            scale = op.Add(op.Div(peak, constant(np.float32(LEVELS))), constant(np.float32(1e-30)))
            one, zero = constant(np.float32(1)), constant(np.uint8(ZERO_POINT))
            quantized_inputs[x] = op.QuantizeLinear(op.Div(x, scale), one, zero), scale
        return quantized_inputs[x]

    def dense(op: Any, x: ir.Value, matrix: ir.Value) -> ir.Value:
        kernel, column_scales = _as_int8(matrix, KERNEL_LEVELS, axis=0)
        rows, row_scales = by_row(op, x)
        product = op.MatMulInteger(rows, constant(kernel), constant(np.uint8(ZERO_POINT)))
        product = op.Mul(op.Cast(product, to=ir.DataType.FLOAT), constant(column_scales[0]))
        return op.Mul(product, row_scales)

    def lookup(op: Any, matrix: ir.Value, ids: ir.Value) -> ir.Value:
        table, scales = map(constant, _as_int8(matrix, LEVELS, axis=1))
        return op.Mul(op.Cast(op.Gather(table, ids), to=ir.DataType.FLOAT), op.Gather(scales, ids))

    is_kernel, is_table = (partial(_is_matrix, side) for side in (MIN_KERNEL_SIDE, MIN_TABLE_SIDE))
    rules = [
        RewriteRule(lambda op, x, matrix: op.MatMul(x, matrix), dense, is_kernel),
        RewriteRule(lambda op, matrix, ids: op.Gather(matrix, ids, axis=0), lookup, is_table),
    ]
    rewrite(model, rules)


def _is_matrix(min_side: int, context: object, matrix: ir.Value, **_: object) -> bool:
    tensor = matrix.const_value
    if tensor is None or tensor.dtype != ir.DataType.FLOAT:
        return False
    return len(tensor.shape) == 2 and min(tensor.shape.numpy()) >= min_side


def _as_int8(matrix: ir.Value, levels: int, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Integers from -levels to levels, and the scales that they share along `axis`."""
    assert matrix.const_value is not None
    values = matrix.const_value.numpy()
    scales = np.maximum(np.abs(values).max(axis, keepdims=True) / levels, np.float32(1e-30))
    return np.rint(values / scales).astype(np.int8), scales
