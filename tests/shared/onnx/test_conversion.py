import keras
import numpy as np
import onnx_ir as ir
import onnxruntime
import pytest
import tensorflow as tf

from seqwright.shared.export.grouping import map_by_length
from seqwright.shared.export.signatures import signature
from seqwright.shared.onnx.conversion import convert
from seqwright.shared.onnx.quantization import quantize


@pytest.fixture(scope="module")
def network():
    keras.utils.set_random_seed(0)
    layers = keras.layers
    noise = keras.initializers.RandomNormal(1, 0.2)
    return keras.Sequential(
        [
            keras.Input((None,), dtype="int32"),
            layers.Embedding(50, 256),
            layers.LayerNormalization(epsilon=1e-5, beta_initializer=noise),
            layers.Dense(300, "gelu"),
            layers.LayerNormalization(center=False, gamma_initializer=noise),
            layers.Dense(256),
        ]
    )


@pytest.fixture
def converted(network):
    @signature(ids=tf.TensorSpec([None, None], tf.int32))
    def in_a_loop(ids):
        def of_group(rows):
            return network(tf.gather(ids, rows))[:, 0]

        outputs = map_by_length(of_group, tf.ones_like(ids[:, 0]), 3, tf.zeros([0, 256]))
        return {"outputs": outputs, "best": keras.ops.argmax(outputs, axis=1)}

    return convert(in_a_loop, network.weights)


def run(model, ids):
    session = onnxruntime.InferenceSession(ir.to_proto(model).SerializeToString())
    return session.run(["outputs", "best"], {"ids": ids})


IDS = np.arange(40, dtype=np.int32).reshape(10, 4)


def test_the_graph_is_fused_and_gives_the_outputs_of_keras(network, converted):
    (outputs, best), expected = run(converted, IDS), network(IDS).numpy()[:, 0]
    np.testing.assert_allclose(outputs, expected, atol=1e-4)
    assert best.tolist() == expected.argmax(axis=1).tolist()
    ops = [node.op_type for node in converted.graph.all_nodes()]
    assert (ops.count("LayerNormalization"), ops.count("Gelu")) == (2, 1)


def test_int8_is_close_and_a_row_does_not_depend_on_its_batch(network, converted):
    quantize(converted)
    (outputs, _), expected = run(converted, IDS), network(IDS).numpy()[:, 0]
    assert 1e-4 < np.abs(outputs - expected).max() < 0.05 * np.abs(expected).max()
    alone = np.concatenate([run(converted, row[None])[0] for row in IDS])
    np.testing.assert_allclose(alone, outputs, atol=1e-6)


def test_int8_cannot_saturate_a_cpu_without_vnni(converted):
    quantize(converted)
    products = [node for node in converted.graph.all_nodes() if node.op_type == "MatMulInteger"]
    peaks = [np.abs(node.inputs[1].const_value.numpy().astype(int)).max() for node in products]
    assert len(peaks) == 2 and 2 * 255 * max(peaks) < 2**15
