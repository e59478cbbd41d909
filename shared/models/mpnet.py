"""MPNet (Song et al. 2020): RoBERTa's network, with T5's relative position bias in all layers."""

from typing import Literal

from keras import ops

from seqwright.shared.contract import Tensor
from seqwright.shared.models.blocks import embedding, freeze, relative_position_buckets
from seqwright.shared.models.roberta import Roberta, RobertaConfig
from seqwright.shared.models.weights import EMBEDDING, Weights


class MPNetConfig(RobertaConfig):
    pad_token_id: Literal[1] = 1
    relative_attention_num_buckets: Literal[32] = 32


class MPNet(Roberta):
    config_type = MPNetConfig
    prefix = "mpnet."
    layer_modules = (
        *("attention.attn.q", "attention.attn.k", "attention.attn.v", "attention.attn.o"),
        *("attention.LayerNorm", "intermediate.dense", "output.dense", "output.LayerNorm"),
    )

    def __init__(self, config: MPNetConfig, dropout: float, frozen_layers: int) -> None:
        super().__init__(config, dropout, frozen_layers)
        self.relative_bias = embedding(32, config.num_attention_heads)
        freeze(self.relative_bias)

    def attention_bias(self, positions: Tensor) -> Tensor:
        buckets = relative_position_buckets(positions, positions, bidirectional=True)
        return ops.transpose(self.relative_bias(buckets), (2, 0, 1))

    def load_checkpoint(self, weights: Weights) -> None:
        super().load_checkpoint(weights)
        weights.load([(self.relative_bias, "encoder.relative_attention_bias", EMBEDDING)])

    def segment_vector(self, weights: Weights) -> float:
        return 0.0
