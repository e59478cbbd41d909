"""The captioner's export: the bytes of an image file in, a caption out."""

from typing import Any

import tensorflow as tf

from seqwright.shared.contract import Serving, Tensor
from seqwright.shared.data.vocabulary import RESERVED
from seqwright.shared.decoding.beam import Search, beam_search, length_normalised
from seqwright.shared.export.signatures import INTEGER, NUMBER, TEXTS, signature
from seqwright.shared.text.patterns import UNSPACED
from seqwright.tasks.captions.config import CaptionsConfig
from seqwright.tasks.captions.features import pixels_of
from seqwright.tasks.captions.model import Captioner
from seqwright.tasks.captions.records import CaptionsVocabulary

_BOUNDARY_ID = RESERVED


def caption_serving(
    model: Captioner, vocabulary: CaptionsVocabulary, config: CaptionsConfig
) -> Serving:
    names = ["", "", "", *vocabulary.words.entries[1:]]

    @signature(image=TEXTS)
    def see(image: Tensor) -> dict[str, Tensor]:
        pixels, reasons = pixels_of(image, config.model.image_size)
        return {"grid": model.extract_features(pixels), "reason": reasons}

    def step(last: Tensor, state: Tensor, context: Any) -> tuple[Tensor, Tensor]:
        """A decoder step that masks the special tokens, and the end token in the first position."""
        logits, state = model.decoder.step(last, state, context)
        first_allowed = tf.where(tf.equal(last, _BOUNDARY_ID), _BOUNDARY_ID + 1, _BOUNDARY_ID)
        return tf.where(tf.range(len(names)) >= first_allowed[:, None], logits, -1e9), state

    @signature(image=TEXTS, beam_width=INTEGER, length_penalty=NUMBER)
    def describe(image: Tensor, beam_width: Tensor, length_penalty: Tensor) -> dict[str, Tensor]:
        """Caption images, and also return the `words` and their `attention` over the flat grid."""
        count = tf.size(image)
        encoded = see(tf.pad(image, [[0, tf.maximum(1 - count, 0)]]))  # at least one
        reason, context = encoded["reason"][:count], model.encode_memory(encoded["grid"])
        limits = tf.fill(tf.shape(context[1]), vocabulary.longest + 1)
        search = Search(_BOUNDARY_ID, _BOUNDARY_ID, tf.maximum(beam_width, 1), length_penalty)
        beams = beam_search(step, model.decoder.initial_state(*context), context, limits, search)
        best = beams.tokens[:, 0]
        previous = tf.pad(best[:, :-1], [[0, 0], [1, 0]], constant_values=_BOUNDARY_ID)
        scores = length_normalised(beams.log_probs[:, 0], beams.lengths[:, 0], length_penalty)

        is_valid = tf.equal(reason, "")
        words = tf.where(is_valid[:, None], tf.gather(names, best[:count]), "")
        spaced = tf.strings.reduce_join(words, axis=1, separator=" ")
        caption = tf.strings.regex_replace(spaced, f" ?([{UNSPACED}]) ?", r"\1")
        return {
            "caption": tf.strings.strip(caption),
            "score": tf.where(is_valid, scores[:count], 0.0),
            "reason": reason,
            "words": words,
            "attention": model.decoder(previous, *context)[1][:count],
        }

    @signature(image=TEXTS)
    def serving_default(image: Tensor) -> dict[str, Tensor]:
        """A file that cannot be decoded gets the caption "" and a `reason`."""
        outputs = describe(image, config.decoding.beam_width, config.decoding.length_penalty)
        return {name: outputs[name] for name in ("caption", "score", "reason")}

    return Serving({f.__name__: f for f in (serving_default, describe, see)})
