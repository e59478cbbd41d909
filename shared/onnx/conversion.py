"""From a traced function of a Keras model to an ONNX graph that ONNX Runtime runs fast."""

import logging
from collections.abc import Sequence
from typing import Any

import keras
import onnx_ir as ir
import tensorflow as tf
import tf2onnx
from onnx_ir.passes import common as passes
from onnxscript.rewriter import pattern

from seqwright.shared.layers.sequences import scanning_in_order
from seqwright.shared.onnx.fusions import FUSIONS

OPSET = 18
"""The newest that tf2onnx writes."""
OPSET_WITH_GELU, IR_VERSION = 20, 9


def convert(function: Any, weights: Sequence[keras.Variable]) -> ir.Model:
    """Convert a `@signature` that reads `weights`.

    They are traced as further inputs, and filled in afterwards. As constants, tf2onnx would copy
    them several times, and fail at 2 GB.
    """
    specs = function.input_signature
    by_name = {f"weight_{index}": weight for index, weight in enumerate(weights)}
    slots = [tf.TensorSpec(weight.shape, weight.dtype, name) for name, weight in by_name.items()]

    @tf.function(autograph=False)
    def stateless(*inputs: Any) -> Any:
        values = list(zip(weights, inputs[len(specs) :], strict=True))
        with keras.StatelessScope(values), scanning_in_order():
            return function.python_function(*inputs[: len(specs)])

    logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)  # it names the ops that we fuse below
    model = ir.from_proto(tf2onnx.convert.from_function(stateless, [*specs, *slots], OPSET)[0])
    for value in list(model.graph.inputs[len(specs) :]):
        model.graph.inputs.remove(value)
        value.const_value = ir.tensor(by_name[str(value.name)].numpy(), name=value.name)
        model.graph.register_initializer(value)
    for value in (*model.graph.inputs, *model.graph.outputs):
        assert value.shape
        value.shape = ir.Shape(["batch_size", *value.shape[1:]])

    _hoist_loop_invariants(model.graph)
    model.opset_imports.clear()
    model.opset_imports[""], model.ir_version = OPSET_WITH_GELU, IR_VERSION
    rewrite(model, FUSIONS)
    return model


def rewrite(model: ir.Model, rules: Sequence[pattern.RewriteRule]) -> None:
    """Apply each rule wherever it matches, inside loops too, and drop what is then unused."""
    for rule in rules:
        pattern.RewriteRuleSet([rule]).apply_to_model(model)
    passes.RemoveUnusedNodesPass()(model)
    passes.NameFixPass()(model)


def _hoist_loop_invariants(graph: ir.Graph) -> None:
    """Let a loop read unchanging values from outside. TensorFlow hands them from step to step,
    which hides from ONNX Runtime that a weight is a constant, and copies it."""
    for loop in [node for node in graph if node.op_type == "Loop"]:
        body = loop.attributes["body"].as_graph()
        # Both the loop and its body take two inputs before the carried values.
        carried = list(zip(loop.inputs[2:], body.inputs[2:], body.outputs[1:], strict=False))
        fixed = {index for index, (_, before, after) in enumerate(carried) if before is after}
        for index in sorted(fixed, reverse=True):
            outer, inner, _ = carried[index]
            assert outer
            body.inputs.pop(2 + index)
            body.outputs.pop(1 + index)
            inner.replace_all_uses_with(outer)
            loop.outputs[index].replace_all_uses_with(outer)
        inputs = [value for index, value in enumerate(loop.inputs) if index - 2 not in fixed]
        outputs = [value for index, value in enumerate(loop.outputs) if index not in fixed]
        attributes = [ir.AttrGraph("body", body)]
        shorter = ir.Node("", "Loop", inputs, attributes, num_outputs=len(outputs))
        ir.convenience.replace_nodes_and_values(
            graph, loop, [loop], [shorter], outputs, shorter.outputs
        )
        _hoist_loop_invariants(body)
