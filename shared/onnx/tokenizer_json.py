"""A stored tokenizer in the format of Hugging Face's `tokenizer.json`."""

import base64
from collections.abc import Sequence
from typing import Any

from seqwright.shared.tokenizers.specs import (
    ByteLevelSpec,
    SentencePieceSpec,
    TokenizerSpec,
    WordPieceSpec,
)

Json = dict[str, Any]

_NEVER = -1000.0
"""The score of a special token, so that a text which spells it stays text."""


def tokenizer_files(spec: TokenizerSpec, prompt: str) -> dict[str, Json]:
    """By file name. The tokenizer puts `prompt` before each text, and never truncates."""
    if isinstance(spec, WordPieceSpec):
        pieces, parts = _wordpiece(spec)
    elif isinstance(spec, ByteLevelSpec):
        pieces, parts = _byte_level(spec)
    else:
        pieces, parts = _unigram(spec)
    normalizers = [{"type": "Prepend", "prepend": prompt}] if prompt else []
    normalizers += parts.get("normalizers", [])
    bos, eos, unk = (pieces[id] for id in spec.special_ids)
    added = [_added(pieces[id], id, special=True) for id in set(spec.special_ids)]
    tokenizer = {
        "version": "1.0",
        "added_tokens": sorted(added + parts.get("added", []), key=lambda token: token["id"]),
        "normalizer": {"type": "Sequence", "normalizers": normalizers} if normalizers else None,
        "pre_tokenizer": parts["pre_tokenizer"],
        "post_processor": {
            "type": "BertProcessing",
            "cls": [bos, spec.special_ids.bos],
            "sep": [eos, spec.special_ids.eos],
        },
        "model": parts["model"],
    }
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_input_names": ["input_ids", "attention_mask"],
        "split_special_tokens": True,
        **{"cls_token": bos, "sep_token": eos, "unk_token": unk, "pad_token": eos},
    }
    return {"tokenizer.json": tokenizer, "tokenizer_config.json": config}


def _added(content: str, id: int, special: bool) -> Json:
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip"), False)
    return {"id": id, "content": content, "special": special, "normalized": not special, **flags}


def _wordpiece(spec: WordPieceSpec) -> tuple[Sequence[str], Json]:
    normalizer = {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": spec.split_han,
        "strip_accents": spec.strip_accents,
        "lowercase": spec.lower_case,
    }
    model = {
        "type": "WordPiece",
        "unk_token": spec.pieces[spec.special_ids.unk],
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {piece: id for id, piece in enumerate(spec.pieces)},
    }
    pre_tokenizer = {"type": "BertPreTokenizer"}
    return spec.pieces, {
        "normalizers": [normalizer],
        "pre_tokenizer": pre_tokenizer,
        "model": model,
    }


def _byte_level(spec: ByteLevelSpec) -> tuple[Sequence[str], Json]:
    """The spec ranks the pieces that merges produce, so each way to split one is a merge."""
    names = dict(zip(spec.special_ids, ("<s>", "</s>", "<unk>"), strict=True))
    names |= {id: content for content, id in spec.added.items()}
    pieces = [names.get(id) or piece or f"<spare {id}>" for id, piece in enumerate(spec.pieces)]
    known = set(spec.pieces)
    merges = [
        [piece[:cut], piece[cut:]]
        for piece in (spec.pieces[id] for id in spec.merged)
        for cut in range(1, len(piece))
        if piece[:cut] in known and piece[cut:] in known
    ]
    vocab = {piece: id for id, piece in enumerate(pieces)}
    return pieces, {
        "added": [_added(content, id, special=False) for content, id in spec.added.items()],
        "normalizers": [{"type": "NFC"}] if spec.nfc else [],
        "pre_tokenizer": {
            "type": "ByteLevel",
            "add_prefix_space": spec.add_prefix_space,
            "trim_offsets": True,
        },
        "model": {"type": "BPE", "vocab": vocab, "merges": merges},
    }


def _unigram(spec: SentencePieceSpec) -> tuple[Sequence[str], Json]:
    from sentencepiece import sentencepiece_model_pb2 as schema

    model = schema.ModelProto.FromString(base64.b64decode(spec.model))
    vocab = [[p.piece, p.score if p.type == p.NORMAL else _NEVER] for p in model.pieces]
    rules = base64.b64encode(model.normalizer_spec.precompiled_charsmap).decode()
    mark_words = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
    return [piece.piece for piece in model.pieces], {
        "normalizers": [{"type": "Precompiled", "precompiled_charsmap": rules}] if rules else [],
        "pre_tokenizer": {
            "type": "Sequence",
            "pretokenizers": [{"type": "WhitespaceSplit"}, mark_words],
        },
        "model": {"type": "Unigram", "unk_id": spec.special_ids.unk, "vocab": vocab},
    }
