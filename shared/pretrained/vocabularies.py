"""A checkpoint's tokenizer as plain data, which the run keeps."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from seqwright.shared.data.files import read_lines
from seqwright.shared.pretrained.checkpoint import Checkpoint


@dataclass(frozen=True)
class WordPieces:
    pieces: tuple[str, ...]
    lower_case: bool
    strip_accents: bool
    split_han: bool


def read_word_pieces(checkpoint: Checkpoint) -> WordPieces | None:
    """None if the tokenizer is of another kind."""
    settings, whole = checkpoint.read("tokenizer_config.json"), _tokenizer_json(checkpoint)
    model, normaliser = whole.get("model", {}), whole.get("normalizer") or {}
    if isinstance(model.get("vocab"), dict) and "merges" not in model:
        pieces = tuple(sorted(model["vocab"], key=model["vocab"].get))
    elif not whole and (checkpoint.folder / "vocab.txt").is_file():
        lines = read_lines(checkpoint.folder / "vocab.txt", "utf-8", newline="\n")
        pieces = tuple(line.removesuffix("\r") for _, line in lines)
    else:
        return None
    stated = settings.get("tokenizer_class") or "BertTokenizer"
    if not {"[CLS]", "[SEP]", "[UNK]"} <= {*pieces} or "Japanese" in stated:
        raise checkpoint.refusal(f"Its {stated} is not BERT's WordPiece.", _SUPPORTED)
    lower_case = settings.get("do_lower_case", normaliser.get("lowercase", True))
    strip_accents = settings.get("strip_accents", normaliser.get("strip_accents"))
    split_han = settings.get("tokenize_chinese_chars", True)
    return WordPieces(
        pieces, lower_case, lower_case if strip_accents is None else strip_accents, split_han
    )


def read_sentencepiece(checkpoint: Checkpoint, specials: Sequence[str]) -> str:
    """A SentencePiece model in Base64, whose ids are the network's and start with `specials`.

    The one that comes with a checkpoint will not do: XLM-R's has its ids off by one, T5's has
    fewer than the network can write, and newer checkpoints have only a tokenizer.json.
    """
    from sentencepiece import sentencepiece_model_pb2 as schema

    model, kinds = schema.ModelProto(), schema.ModelProto.SentencePiece
    scored, character_map = _unigram_pieces(checkpoint)
    if (own := [piece for piece, _ in scored[: len(specials)]]) != list(specials):
        if own[:3] != ["<unk>", "<s>", "</s>"]:
            raise checkpoint.refusal(f"Its first tokens are {own}.", _SUPPORTED)
        scored = [*((special, 0.0) for special in specials), *scored[3:]]
    spare = range(len(scored), checkpoint.config["vocab_size"])
    for piece, score in [*scored, *((f"<spare {number}>", 0.0) for number in spare)]:
        is_special = piece in specials or (score == 0 and piece.startswith("<"))
        kind = kinds.UNKNOWN if piece == "<unk>" else kinds.CONTROL if is_special else kinds.NORMAL
        model.pieces.add(piece=piece, score=score, type=kind)
    model.normalizer_spec.precompiled_charsmap = character_map
    return base64.b64encode(model.SerializeToString()).decode()


_SUPPORTED = "Supported: BERT's WordPiece, and the SentencePiece of XLM-R and T5."


def _unigram_pieces(checkpoint: Checkpoint) -> tuple[list[tuple[str, float]], bytes]:
    """Each piece with its score, and the compiled rules that normalise characters."""
    from sentencepiece import sentencepiece_model_pb2 as schema

    whole = _tokenizer_json(checkpoint)
    if isinstance(whole.get("model", {}).get("vocab"), list):
        normaliser = whole.get("normalizer") or {}
        maps = (
            step.get("precompiled_charsmap") for step in normaliser.get("normalizers", [normaliser])
        )
        return list(map(tuple, whole["model"]["vocab"])), base64.b64decode(
            next(filter(None, maps), "")
        )
    if not (files := sorted(checkpoint.folder.glob("*piece*.model"))):
        raise checkpoint.refusal("It has no tokenizer files of a known kind.", _SUPPORTED)
    model = schema.ModelProto.FromString(files[0].read_bytes())
    if model.trainer_spec.model_type != model.trainer_spec.UNIGRAM:
        raise checkpoint.refusal("Its SentencePiece model is not a unigram model.", _SUPPORTED)
    return [(p.piece, p.score) for p in model.pieces], model.normalizer_spec.precompiled_charsmap


def _tokenizer_json(checkpoint: Checkpoint) -> dict[str, Any]:
    whole = checkpoint.read("tokenizer.json")
    stated = checkpoint.read("tokenizer_config.json").get("added_tokens_decoder", {}).values()
    for token in [*whole.get("added_tokens", []), *stated]:
        if not token.get("special"):
            cause = f"Its tokenizer has added words, such as {token.get('content')!r}."
            raise checkpoint.refusal(cause, _SUPPORTED)
    return whole
