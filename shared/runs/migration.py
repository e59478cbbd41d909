"""Reading a run of format 1. Its files are converted in memory, and are never changed.

Only runs with a pretrained network differ. Format 1 described that network under `base` in the
vocabulary, and its weights file is keyed by the layers of keras-hub. The networks of format 2 have
the same weights in the same order.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seqwright.shared.models.registry import Backbone
from seqwright.shared.tokenizers.specs import SentencePieceSpec, SpecialIds, WordPieceSpec

if TYPE_CHECKING:
    import keras

Fields = dict[str, Any]


def split_vocabulary(fields: Fields) -> tuple[Fields, Backbone | None]:
    """A vocabulary's fields in format 2, and the backbone that was among them, if any."""
    if not (base := fields.pop("base", None)):
        return fields, None
    if "prompt" in base:
        return fields | {"prompt": base["prompt"]}, _t5(base, fields["size"])
    if "convolutions" in base:
        _, sizes, strides = zip(*base["convolutions"], strict=True)
        field = 1 + sum((size - 1) * math.prod(strides[:i]) for i, size in enumerate(sizes))
        return fields | {"receptive_field": field}, _wav2vec2(base)
    return fields, _encoder(base)


def load_weights(model: "keras.Model", path: Path) -> bool:
    """Load the file if it holds a pretrained network in format 1, and say whether it did."""
    import h5py

    with h5py.File(path, "r") as file:
        if not any(group in file for group in ("encoder/backbone", "backbone", "front")):
            return False
        t5_blocks = sum("transformer" in name for name in file.get("backbone/layers", ()))
        layers = _t5_layers(t5_blocks // 2) if t5_blocks else _encoder_layers()
        groups = [file[key] for layer in layers if (key := f"{layer}/vars") in file]
        arrays = [group[str(index)] for group in groups for index in range(len(group))]
        for weight, array in zip(model.weights, arrays, strict=True):
            weight.assign(array[()].reshape(weight.shape))  # heads had an axis of their own
    return True


def convert_snapshot(
    arrays: Sequence[np.ndarray], shapes: Sequence[Sequence[int]]
) -> list[np.ndarray]:
    """A snapshot's arrays for variables of these shapes. Those of format 2 pass unchanged.

    Format 1 gave attention heads an axis of their own, and had optimizer slots for wav2vec2's
    feature encoder. These come before the other slots, so arrays are matched from the end.
    """
    remaining = reversed(arrays)
    return [
        next(array for array in remaining if array.size == math.prod(shape)).reshape(shape)
        for shape in reversed(shapes)
    ][::-1]


def _sizes(base: Fields) -> Fields:
    return {
        "hidden_size": base["units"],
        "num_hidden_layers": base["layers"],
        "num_attention_heads": base["heads"],
        "intermediate_size": base["feed_units"],
    }


def _encoder(base: Fields) -> Backbone:
    model_type, stored = base["kind"], base["tokenizer"]
    sizes = _sizes(base)
    if model_type == "distilbert":
        sizes = dict(zip(("dim", "n_layers", "n_heads", "hidden_dim"), sizes.values(), strict=True))
    config = sizes | {"vocab_size": base["pieces"], "max_position_embeddings": base["positions"]}
    if model_type == "xlm-roberta":
        config |= {"max_position_embeddings": base["positions"] + 2, "layer_norm_eps": 1e-5}
    tokenizer: SentencePieceSpec | WordPieceSpec
    if isinstance(stored, str):
        tokenizer = SentencePieceSpec(special_ids=SpecialIds(0, 2, 3), model=stored)
    else:
        special_ids = SpecialIds(*map(stored["pieces"].index, ("[CLS]", "[SEP]", "[UNK]")))
        tokenizer = WordPieceSpec(special_ids=special_ids, **stored)
    return Backbone(model_type=model_type, config=config, tokenizer=tokenizer)


def _t5(base: Fields, vocab_size: int) -> Backbone:
    config = {
        "vocab_size": vocab_size,
        "d_model": base["units"],
        "d_kv": base["head_units"],
        "d_ff": base["feed_units"],
        "num_layers": base["layers"],
        "num_heads": base["heads"],
        "has_lm_head": not base["tied"],
        "feed_forward_proj": "gated-gelu" if base["gated"] else "relu",
        "scale_decoder_outputs": base["scaled"],
    }
    return Backbone(model_type="t5", config=config)


def _wav2vec2(base: Fields) -> Backbone:
    columns = zip(*base["convolutions"], strict=True)
    config: Fields = dict(zip(("conv_dim", "conv_kernel", "conv_stride"), columns, strict=True))
    config |= _sizes(base) | {
        "conv_bias": base["convolution_bias"],
        "feat_extract_norm": "layer" if base["norm_each_convolution"] else "group",
        "do_stable_layer_norm": base["norm_first"],
        "do_normalize": base["normalise_input"],
        "num_conv_pos_embeddings": base["position_size"],
        "num_conv_pos_embedding_groups": base["position_groups"],
    }
    return Backbone(model_type="wav2vec2", config=config)


def _encoder_layers() -> Iterator[str]:
    """The path of every layer that a file may have, in the order of the model's weights."""
    yield ""

    for pair in zip(
        _numbered("front/convolutions/conv1d"),
        _numbered("front/norms/layer_normalization"),
        strict=True,
    ):
        yield from pair
    yield from ("front/projection_norm", "front/project", *_numbered("front/positions/conv1d"))

    for layers in ("layers", "encoder/backbone/layers"):
        yield f"{layers}/token_and_position_embedding/token_embedding"
        yield f"{layers}/token_and_position_embedding/position_embedding"
        yield f"{layers}/layer_normalization"
        for block in _numbered(f"{layers}/transformer_encoder"):
            for part in ("query", "key", "value", "output"):
                yield f"{block}/_self_attention_layer/{part}_dense"
            yield from (f"{block}/_self_attention_layer_norm", f"{block}/_feedforward_layer_norm")
            yield from (f"{block}/_feedforward_{part}_dense" for part in ("intermediate", "output"))
    yield from ("layers/dense", "classify", "emit", "crf")


def _t5_layers(depth: int) -> Iterator[str]:
    yield "backbone/layers/reversible_embedding"
    blocks = iter(_numbered("backbone/layers/t5_transformer_layer"))
    for final_norm in ("t5_layer_norm", "t5_layer_norm_1"):
        for block in itertools.islice(blocks, depth):
            for attention in (f"{block}/self_attention", f"{block}/cross_attention"):
                yield attention
                yield from (
                    f"{attention}/{p}_projector" for p in ("query", "key", "value", "output")
                )
                yield f"{attention}_layer_norm"
            yield from (f"{block}/{part}_projector" for part in ("input", "gate", "output"))
            yield f"{block}/layer_norm"
        yield f"backbone/layers/{final_norm}"


def _numbered(name: str) -> list[str]:
    return [name, *(f"{name}_{number}" for number in range(1, 100))]
