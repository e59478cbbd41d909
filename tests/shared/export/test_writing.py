import keras
import pytest
import tensorflow as tf

from seqwright.shared.config import ConfigSection
from seqwright.shared.contract import Serving
from seqwright.shared.errors import UserError
from seqwright.shared.export.signatures import TEXTS, signature
from seqwright.shared.export.writing import publish


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda text: tf.timestamp() % 1000 * 1e6 // 1, "gives another 'score'"),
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
