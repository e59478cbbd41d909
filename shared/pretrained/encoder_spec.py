"""What a run must know of a BERT-like model to build it again without its checkpoint."""

from dataclasses import dataclass

from seqwright.shared.pretrained.checkpoint import Checkpoint
from seqwright.shared.pretrained.vocabularies import (
    WordPieces,
    read_sentencepiece,
    read_word_pieces,
)

ENCODERS = {"bert": "BERT, MiniLM", "distilbert": "DistilBERT", "xlm-roberta": "XLM-R"}
"""By the `model_type` of config.json."""

XLM_R_SPECIALS = ("<s>", "<pad>", "</s>", "<unk>")
XLM_R_FIRST_POSITION = 2


@dataclass(frozen=True)
class EncoderSpec:
    kind: str
    pieces: int
    layers: int
    heads: int
    units: int
    feed_units: int
    positions: int
    tokenizer: WordPieces | str
    """WordPiece's vocabulary, or a SentencePiece model in Base64."""

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> "EncoderSpec":
        config, kind = checkpoint.config, checkpoint.kind
        checkpoint.require(
            hidden_act=["gelu"],
            activation=["gelu"],
            position_embedding_type=["absolute"],
            is_decoder=[False],
            layer_norm_eps=[1e-5 if kind == "xlm-roberta" else 1e-12],
        )
        names = ("num_hidden_layers", "num_attention_heads", "hidden_size", "intermediate_size")
        if kind == "distilbert":
            names = ("n_layers", "n_heads", "dim", "hidden_dim")
        layers, heads, units, feed_units = (config[name] for name in names)
        positions = config["max_position_embeddings"] - XLM_R_FIRST_POSITION * (
            kind == "xlm-roberta"
        )
        tokenizer = read_word_pieces(checkpoint) or read_sentencepiece(checkpoint, XLM_R_SPECIALS)
        if isinstance(tokenizer, WordPieces) and len(tokenizer.pieces) > config["vocab_size"]:
            cause = "Its tokenizer has more pieces than its network."
            raise checkpoint.refusal(cause, "Save the two together.")
        return cls(
            kind, config["vocab_size"], layers, heads, units, feed_units, positions, tokenizer
        )
