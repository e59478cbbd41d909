"""T5 (Raffel et al. 2020) as a `Translator`, with the layers of keras-hub's backbone.

The layers are called here and not through the backbone, which gives no attention and writes its
cache with an XLA op that an export cannot hold.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import keras
import keras_hub
from keras import ops

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import Dropout
from seqwright.shared.layers.sequences import masked_softmax
from seqwright.shared.pretrained.checkpoint import Checkpoint
from seqwright.shared.pretrained.weights import Weights
from seqwright.tasks.translation.config import TranslationConfig
from seqwright.tasks.translation.records import T5Spec


class T5(keras.Model):
    def __init__(self, spec: T5Spec, pieces: int, config: TranslationConfig) -> None:
        super().__init__()
        self.spec = spec
        with warnings.catch_warnings(action="ignore"):  # about masks in its own graph, unused here
            self.backbone = backbone = keras_hub.models.T5Backbone(
                pieces,
                spec.layers,
                spec.heads,
                spec.units,
                spec.feed_units,
                spec.head_units,
                dropout=0.0,
                activation=_tanh_gelu if spec.gated else "relu",
                use_gated_activation=spec.gated,
                tie_embedding_weights=spec.tied,
            )
        self.drop = Dropout(config.model.dropout)
        if self.compute_dtype == "float16":
            for layer in self._residual_layers():
                layer.dtype_policy = "float32"
        frozen = backbone.encoder_transformer_layers[: config.training.frozen_layers]
        for layer in (backbone.token_embedding, *frozen):
            layer.trainable = False
        self.built = True

    def call(
        self, source: Tensor, previous: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        caches, context = self.begin(source, training)
        hidden, attention, _ = self._decode(previous, caches, context, training)
        return self.backbone.token_embedding(hidden, reverse=True), ops.mean(attention, axis=1)

    def begin(self, source: Tensor, training: bool = False) -> tuple[list[Tensor], Any]:
        backbone, time = self.backbone, ops.shape(source)[1]
        hidden, real = self._embed(source), ops.not_equal(source, 0)
        bias = backbone.encoder_transformer_layers[0].self_attention.compute_bias(time, time)
        for layer in backbone.encoder_transformer_layers:
            normed, attention = layer.self_attention_layer_norm(hidden), layer.self_attention
            memory = _remember(attention, normed)
            attended, _ = _attend(attention, normed, memory, real[:, None, None], bias)
            hidden = self._feed(layer, hidden, attended, training and layer.trainable)
        encoded = backbone.encoder_layer_norm(hidden)
        memories = [
            _remember(x.cross_attention, encoded) for x in backbone.decoder_transformer_layers
        ]
        return [[part[:, :, :0] for part in memory] for memory in memories], (memories, real)

    def step(self, last: Tensor, caches: list[Tensor], context: Any) -> tuple[Tensor, list[Tensor]]:
        hidden, _, caches = self._decode(last[:, None], caches, context)
        table = self.backbone.token_embedding
        if not self.spec.tied:
            return table(hidden[:, 0], reverse=True), caches
        # With few rows, a product is several times as fast if the large table comes first.
        return ops.transpose(ops.matmul(table.embeddings, ops.transpose(hidden[:, 0]))), caches

    def load(self, weights: Weights, checkpoint: Checkpoint) -> None:
        backbone, table = self.backbone, self.backbone.token_embedding
        weights.fill([table.embeddings], "shared")
        weights.leave(r"(en|de)coder\.embed_tokens\.")  # copies of it
        weights.leave(r"decoder\.block\.0\.layer\.1\.EncDecAttention\.relative")  # never read by T5
        if not self.spec.tied:
            weights.assign(table.reverse_embeddings, weights.take("lm_head.weight").T, "lm_head")
        for side in ("encoder", "decoder"):
            weights.fill(
                getattr(backbone, f"{side}_layer_norm").weights, f"{side}.final_layer_norm"
            )
            for depth, layer in enumerate(getattr(backbone, f"{side}_transformer_layers")):
                _load_layer(layer, weights, f"{side}.block.{depth}.layer")

    def _residual_layers(self) -> Iterator[Any]:
        """Those that read or write the residual stream. T5 was trained in bfloat16, and there its
        values, let alone their squares in the norms, pass the largest float16."""
        backbone = self.backbone
        yield from (self.drop, backbone.encoder_layer_norm, backbone.decoder_layer_norm)
        for layer in (*backbone.encoder_transformer_layers, *backbone.decoder_transformer_layers):
            yield from (layer.self_attention_layer_norm, layer.self_attention.output_projector)
            if layer.is_decoder:
                yield layer.cross_attention_layer_norm
                yield layer.cross_attention.output_projector
            yield from (layer.layer_norm, layer.output_projector)

    def _embed(self, ids: Tensor) -> Tensor:
        """In the residual stream's type."""
        return ops.cast(self.backbone.token_embedding(ids), self.drop.compute_dtype)

    def _decode(
        self, ids: Tensor, caches: list[Any], context: Any, training: bool = False
    ) -> tuple[Tensor, Tensor, list[Any]]:
        """As in `TransformerDecoderBlock`, the beams of one source are its queries side by side."""
        backbone, (memories, real) = self.backbone, context
        layers, past, new = (
            backbone.decoder_transformer_layers,
            ops.shape(caches[0][0])[2],
            ops.shape(ids)[1],
        )
        bias = layers[0].self_attention.compute_bias(new, past + new, past)
        is_past = ops.arange(past + new)[None, :] <= past + ops.arange(new)[:, None]
        hidden, grown = self._embed(ids), []
        for layer, cache, memory in zip(layers, caches, memories, strict=True):
            normed = layer.self_attention_layer_norm(hidden)
            written = zip(cache, _remember(layer.self_attention, normed), strict=True)
            grown.append([ops.concatenate(pair, axis=2) for pair in written])
            attended, _ = _attend(layer.self_attention, normed, grown[-1], is_past, bias)
            hidden += self.drop(attended, training=training)

            queries = layer.cross_attention_layer_norm(hidden)
            queries = ops.reshape(queries, (ops.shape(real)[0], -1, self.spec.units))
            attended, attention = _attend(
                layer.cross_attention, queries, memory, real[:, None, None], 0.0
            )
            hidden = self._feed(layer, hidden, ops.reshape(attended, ops.shape(hidden)), training)
        hidden = backbone.decoder_layer_norm(hidden) * self.spec.units ** (-0.5 * self.spec.scaled)
        return hidden, attention, grown

    def _feed(self, layer: Any, hidden: Tensor, attended: Tensor, training: bool) -> Tensor:
        """The residual of an attention, then the feed-forward net with its own."""
        hidden += self.drop(attended, training=training)
        normed = layer.layer_norm(hidden)
        wide = ops.cast(layer.input_projector(normed), hidden.dtype)
        if self.spec.gated:
            wide *= ops.cast(layer.gate_projector(normed), hidden.dtype)
        return hidden + self.drop(layer.output_projector(wide), training=training)


def _remember(attention: Any, sequences: Tensor) -> list[Tensor]:
    """Keys and values."""
    return [
        _heads(attention, f(sequences))
        for f in (attention.key_projector, attention.value_projector)
    ]


def _attend(
    attention: Any, queries: Tensor, memory: Any, allowed: Tensor, bias: Tensor
) -> tuple[Tensor, Tensor]:
    """T5 scales no scores. All it knows of positions is `bias`, learnt for each distance."""
    keys, values = memory
    scores = ops.einsum(
        "bhqd,bhtd->bhqt", _heads(attention, attention.query_projector(queries)), keys
    )
    weights = masked_softmax(scores + ops.cast(bias, scores.dtype), allowed)
    mixed = ops.transpose(ops.matmul(weights, values), (0, 2, 1, 3))
    mixed = ops.reshape(mixed, (*ops.shape(mixed)[:2], attention.inner_dim))
    return attention.output_projector(mixed), weights


def _heads(attention: Any, vectors: Tensor) -> Tensor:
    """[batch, time, units] to [batch, heads, time, units / heads]."""
    split = (*ops.shape(vectors)[:2], attention.num_heads, attention.key_value_dim)
    return ops.transpose(ops.reshape(vectors, split), (0, 2, 1, 3))


def _tanh_gelu(values: Tensor) -> Tensor:
    return ops.gelu(values, approximate=True)


def _load_layer(layer: Any, weights: Weights, prefix: str) -> None:
    attentions = [("SelfAttention", layer.self_attention, layer.self_attention_layer_norm)]
    if layer.is_decoder:
        attentions.append(
            ("EncDecAttention", layer.cross_attention, layer.cross_attention_layer_norm)
        )
    for number, (name, attention, norm) in enumerate(attentions):
        weights.fill(norm.weights, f"{prefix}.{number}.layer_norm")
        for part in ("query", "key", "value", "output"):
            projector = getattr(attention, f"{part}_projector")
            weights.fill(projector.weights, f"{prefix}.{number}.{name}.{part[0]}")
        if attention.use_relative_attention_bias:
            module = f"{prefix}.{number}.{name}.relative_attention_bias"
            weights.fill([attention.relative_attention_bias], module)

    prefix = f"{prefix}.{len(attentions)}"
    weights.fill(layer.layer_norm.weights, f"{prefix}.layer_norm")
    dense = {"wi_0": "input", "wi_1": "gate"} if layer.use_gated_activation else {"wi": "input"}
    for name, part in (dense | {"wo": "output"}).items():
        weights.fill(getattr(layer, f"{part}_projector").weights, f"{prefix}.DenseReluDense.{name}")
