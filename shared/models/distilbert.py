"""DistilBERT (Sanh et al. 2019): BERT without segments, under other names."""

from typing import Literal

from pydantic import Field

from seqwright.shared.models.bert import Bert, BertConfig, Pooler
from seqwright.shared.models.weights import Weights


class DistilBertConfig(BertConfig):
    hidden_size: int = Field(alias="dim")
    num_hidden_layers: int = Field(alias="n_layers")
    num_attention_heads: int = Field(alias="n_heads")
    intermediate_size: int = Field(alias="hidden_dim")
    activation: Literal["gelu"] = "gelu"


class DistilBert(Bert):
    config_type = DistilBertConfig
    prefix, stack_module = "distilbert.", "transformer.layer"
    layer_modules = (
        *("attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin"),
        *("sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"),
    )

    def sequence_head(self) -> Pooler:
        return Pooler(self.units, "relu", "pre_classifier", "classifier")

    def segment_vector(self, weights: Weights) -> float:
        return 0.0
