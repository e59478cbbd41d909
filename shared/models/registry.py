"""The supported architectures, and the record of one that a run stores. Imports no TensorFlow."""

import pkgutil
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from seqwright.shared.models.checkpoint import Checkpoint
from seqwright.shared.models.protocols import (
    AudioEncoder,
    CausalLM,
    Network,
    Seq2Seq,
    TextEncoder,
    Transcriber,
)
from seqwright.shared.tokenizers.specs import TokenizerSpec

N = TypeVar("N", bound=Network)

STUDENT = "seqwright-student"
"""The `model_type` of what `distill` trains. It has no title, as no checkpoint is of it."""


class Architecture(NamedTuple):
    title: str
    protocol: type[Network]
    network: str
    """Its class in this package, as `module:name`."""


ARCHITECTURES = {  # by the `model_type` of config.json
    "bert": Architecture("BERT, MiniLM", TextEncoder, "bert:Bert"),
    "distilbert": Architecture("DistilBERT", TextEncoder, "distilbert:DistilBert"),
    "roberta": Architecture("RoBERTa", TextEncoder, "roberta:Roberta"),
    "xlm-roberta": Architecture("XLM-R", TextEncoder, "roberta:Roberta"),
    "mpnet": Architecture("MPNet", TextEncoder, "mpnet:MPNet"),
    "modernbert": Architecture("ModernBERT", TextEncoder, "modernbert:ModernBert"),
    STUDENT: Architecture("", TextEncoder, "student:Student"),
    "t5": Architecture("T5", Seq2Seq, "t5:T5"),
    "marian": Architecture("Marian (OPUS-MT)", Seq2Seq, "marian:Marian"),
    "gpt2": Architecture("GPT-2", CausalLM, "gpt2:Gpt2"),
    "llama": Architecture("Llama (SmolLM2)", CausalLM, "llama:Llama"),
    "wav2vec2": Architecture("wav2vec2", AudioEncoder, "wav2vec2:Wav2Vec2"),
    "whisper": Architecture("Whisper", Transcriber, "whisper:Whisper"),
}


def architectures_of(protocol: type[Network]) -> dict[str, Architecture]:
    return {name: each for name, each in ARCHITECTURES.items() if each.protocol is protocol}


class Backbone(BaseModel):
    """All that is needed to build a pretrained network again, without its checkpoint."""

    model_type: str
    config: dict[str, Any]
    """The fields of config.json and of the audio preprocessor, and `has_lm_head`."""
    tokenizer: TokenizerSpec | None = None

    @classmethod
    def of(cls, checkpoint: Checkpoint, tokenizer: TokenizerSpec | None = None) -> "Backbone":
        fields = {**checkpoint.preprocessor, **checkpoint.config}
        config = {name: value for name, value in fields.items() if not name.startswith("_")}
        # Configs do not agree on how to say that the output layer is not tied to the embeddings.
        config["has_lm_head"] = "lm_head.weight" in checkpoint.tensors
        return cls(model_type=checkpoint.model_type, config=config, tokenizer=tokenizer)

    def build(self, protocol: type[N], dropout: float, frozen_layers: int) -> N:
        """The network with unset weights. Its embeddings and lowest layers are not trainable.

        Raises:
            pydantic.ValidationError: If the config asks for something that is not implemented.
        """
        reference = architectures_of(protocol)[self.model_type].network
        network = pkgutil.resolve_name(f"seqwright.shared.models.{reference}")
        return network(network.config_type.model_validate(self.config), dropout, frozen_layers)
