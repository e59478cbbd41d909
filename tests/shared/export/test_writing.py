import keras
import numpy as np
import pytest
import tensorflow as tf

from seqwright.shared.config.sections import ConfigSection
from seqwright.shared.contract import Serving
from seqwright.shared.errors import UserError
from seqwright.shared.export.runtime import Export
from seqwright.shared.export.signatures import TEXTS, signature
from seqwright.shared.export.writing import publish


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda text: tf.size(tf.io.read_file(text[0])), "reach outside it: ReadFile"),
        (lambda text: tf.function(tf.square, jit_compile=True)(tf.size(text)), "XlaMustCompile"),
    ],
)
def test_an_export_that_fails_its_check_is_not_published(answer, message, tmp_path):
    function = signature(text=TEXTS)(lambda text: {"score": tf.cast(answer(text), tf.int64)})
    with pytest.raises(UserError, match=message):
        publish(
            keras.Sequential(),
            Serving({"serving_default": function}),
            ConfigSection(),
            {"text": ["a"]},
            tmp_path,
        )
    assert list(tmp_path.iterdir()) == []


def test_an_export_that_answers_unlike_the_model_is_not_published(tmp_path, monkeypatch):
    monkeypatch.setattr(Export, "call", lambda *args, **inputs: {"score": np.array([2])})
    function = signature(text=TEXTS)(lambda text: {"score": tf.strings.length(text)})
    serving = Serving({"serving_default": function})
    with pytest.raises(UserError, match="gives another 'score'"):
        publish(keras.Sequential(), serving, ConfigSection(), {"text": ["a"]}, tmp_path)
    assert list(tmp_path.iterdir()) == []
