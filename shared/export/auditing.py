"""Reading a SavedModel's graph without running it, to see what it could do.

A graph is a program: it has ops that read and write any file, and loading it runs some of them.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

_ALLOWED_STATEFUL = re.compile(
    "If|While|Case|StatefulPartitionedCall|Assert|Empty|Sentencepiece.*Op|HashTableV2"
    "|LookupTable(Find|Import|Size)V2|VarHandleOp|VarIsInitializedOp|(Read|Assign)VariableOp"
    "|VariableShape|DisableCopyOnRead|ResourceGather(Nd)?|WordpieceTokenizeWithOffsets"
)
"""The only stateful ops that an export may hold."""
_UNSAFE_STATELESS = re.compile("File|Dataset|Checkpoint|Remap|ImmutableConst|Debug|PyFunc|Xla|^_")
"""Ops that read files or run foreign code, although TensorFlow does not mark them stateful."""
_CHECKPOINT_OPS = {"SaveV2", "RestoreV2", "MergeV2Checkpoints", "ShardedFilename"}


def op_names(path: Path) -> set[str]:
    """The kinds of op in a SavedModel. A function that demands XLA counts as `XlaMustCompile`."""
    graph = read_saved_model(path).meta_graphs[0].graph_def
    functions = list(graph.library.function)
    nodes = [*graph.node, *(node for function in functions for node in function.node_def)]
    attributes = [part.attr for part in (*nodes, *functions)]
    compiled = any("_XlaMustCompile" in attr and attr["_XlaMustCompile"].b for attr in attributes)
    return {node.op for node in nodes} | ({"XlaMustCompile"} if compiled else set())


def unsafe_ops(path: Path) -> list[str]:
    """The ops that could touch more than the model's own weights."""
    used = {op for graph in read_saved_model(path).meta_graphs for op in _runnable_ops(graph)}
    return sorted(filter(_is_unsafe, used))


def _is_unsafe(op: str) -> bool:
    try:
        has_effects = tf.Graph().op_def_for_type(op).is_stateful
    except RuntimeError:  # not registered: a call to one of the model's own functions
        return False
    return bool(_UNSAFE_STATELESS.search(op)) or (
        has_effects and not _ALLOWED_STATEFUL.fullmatch(op)
    )


def _runnable_ops(meta_graph: Any) -> Iterator[str]:
    """Every op in the graph, except the save and restore ops of functions that nothing calls."""
    library, objects = meta_graph.graph_def.library, meta_graph.object_graph_def
    functions = {function.signature.name: function for function in library.function}
    yield from (node.op for node in meta_graph.graph_def.node)
    for name, function in functions.items():
        ops = {node.op for node in function.node_def}
        if ops & _CHECKPOINT_OPS and objects.nodes:
            callers = [objects, *library.gradient, *library.registered_gradients]
            callers += [other for other in functions.values() if other is not function]
            if not any(name.encode() in caller.SerializeToString() for caller in callers):
                ops -= _CHECKPOINT_OPS
        yield from ops


def read_saved_model(path: Path) -> Any:
    return saved_model_pb2.SavedModel.FromString((path / "saved_model.pb").read_bytes())
