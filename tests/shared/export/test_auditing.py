import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from seqwright.shared.errors import UserError
from seqwright.shared.export.auditing import unsafe_ops
from seqwright.shared.export.runtime import Export

ACTS = {
    "WriteFile": lambda path: tf.io.write_file(path, "x"),
    "ReadFile": tf.io.read_file,
    "MatchingFiles": tf.io.matching_files,
    "PrintV2": lambda path: tf.print("x", output_stream=f"file://{path}"),
    "SaveV2": lambda path: tf.raw_ops.SaveV2(
        prefix=path, tensor_names=["x"], shape_and_slices=[""], tensors=[1]
    ),
    "EagerPyFunc": lambda path: tf.py_function(lambda: 1, [], tf.int32),
}


def save(path, act):
    module = tf.Module()
    module.weight = tf.Variable(1.0)
    inner = tf.function(lambda: (act(str(path / "victim")), 1)[1])
    module.answer = tf.function(lambda: (inner(), module.weight * 2)[1], input_signature=[])
    tf.saved_model.save(module, str(path), module.answer)


@pytest.mark.parametrize("op", ACTS)
def test_an_export_that_reaches_outside_is_not_loaded(op, tmp_path):
    save(tmp_path, ACTS[op])
    with pytest.raises(UserError, match=f"reach outside it .*{op}"):
        Export.load(tmp_path)
    assert not list(tmp_path.glob("victim*"))


def test_the_function_that_saves_the_weights_is_allowed_only_while_nothing_calls_it(tmp_path):
    save(tmp_path, tf.strings.length)
    assert unsafe_ops(tmp_path) == []

    model = saved_model_pb2.SavedModel.FromString((tmp_path / "saved_model.pb").read_bytes())
    functions = {f.signature.name: f for f in model.meta_graphs[0].graph_def.library.function}
    saver = next(name for name in functions if "traced_save" in name)
    next(f for name, f in functions.items() if "signature" in name).node_def.add(op=saver)
    (tmp_path / "saved_model.pb").write_bytes(model.SerializeToString())
    assert "SaveV2" in unsafe_ops(tmp_path)
