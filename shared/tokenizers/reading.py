"""Reading a checkpoint's tokenizer files. A tokenizer that we cannot reproduce is refused."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

from seqwright.shared.data.files import read_lines
from seqwright.shared.errors import UserError
from seqwright.shared.models.checkpoint import Checkpoint
from seqwright.shared.tokenizers.specs import (
    ByteLevelSpec,
    SentencePieceSpec,
    SpecialIds,
    TokenizerSpec,
    WordPieceSpec,
)

_SUPPORTED = "Supported: BERT's WordPiece, unigram SentencePiece, and GPT-2's byte-level BPE."
_USUAL_SPECIALS = {
    # T5 has no opening token; it decodes from padding.
    "cls_token": ("[CLS]", "<s>", "<pad>", "<|endoftext|>"),
    "sep_token": ("[SEP]", "</s>", "<|endoftext|>"),
    "unk_token": ("[UNK]", "<unk>", "<|endoftext|>"),
}
_FAIRSEQ_SPECIALS = ("<s>", "<pad>", "</s>", "<unk>")


def read_tokenizer(checkpoint: Checkpoint) -> TokenizerSpec:
    files = _Files(checkpoint)
    spec: TokenizerSpec
    if "merges" in files.model or (not files.model and files.exist("vocab.json", "merges.txt")):
        spec = _read_byte_level(files)
    elif isinstance(files.model.get("vocab"), dict) or (
        not files.model and files.exist("vocab.txt")
    ):
        spec = _read_wordpiece(files)
    else:
        return read_sentencepiece(checkpoint)
    if len(spec.pieces) > checkpoint.config["vocab_size"]:
        cause = "Its tokenizer has more pieces than its network."
        raise checkpoint.refusal(cause, "Save the two together.")
    return spec


def read_sentencepiece(checkpoint: Checkpoint) -> SentencePieceSpec:
    """Build a SentencePiece model whose ids are the network's.

    The checkpoint's own will not do: XLM-R's has its ids off by one, T5's has fewer than the
    network can write, and newer checkpoints have only a tokenizer.json.
    """
    from sentencepiece import sentencepiece_model_pb2 as schema

    files = _Files(checkpoint)
    files.refuse_added_words()
    model, types = schema.ModelProto(), schema.ModelProto.SentencePiece
    scored, model.normalizer_spec.precompiled_charsmap = _unigram_pieces(files)
    special_ids = files.special_ids([piece for piece, _ in scored])
    spare = range(len(scored), checkpoint.config["vocab_size"])
    for piece, score in [*scored, *((f"<spare {number}>", 0.0) for number in spare)]:
        is_special = score == 0 and piece.startswith("<")
        model.pieces.add(
            piece=piece, score=score, type=types.CONTROL if is_special else types.NORMAL
        )
    model.pieces[special_ids.unk].type = types.UNKNOWN
    encoded = base64.b64encode(model.SerializeToString()).decode()
    return SentencePieceSpec(special_ids=special_ids, model=encoded)


class _Files:
    """What transformers saves of a tokenizer. Older checkpoints have no tokenizer.json."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self.json = checkpoint, checkpoint.read("tokenizer.json")
        self.model = self.json.get("model", {})
        self.settings = {
            **checkpoint.read("special_tokens_map.json"),
            **checkpoint.read("tokenizer_config.json"),
        }

    def exist(self, *names: str) -> bool:
        return all((self.checkpoint.folder / name).is_file() for name in names)

    def lines(self, name: str) -> list[str]:
        lines = read_lines(self.checkpoint.folder / name, "utf-8", newline="\n")
        return [line.removesuffix("\r") for _, line in lines]

    def steps(self, stage: str) -> list[dict[str, Any]]:
        """The normalizers, pre-tokenizers or post-processors of tokenizer.json."""
        step = self.json.get(stage) or {}
        if step.get("type") == "Sequence":
            return next(value for value in step.values() if isinstance(value, list))
        return [step] if step else []

    def require_steps(self, stage: str, *supported: Sequence[str]) -> None:
        found = [step["type"] for step in self.steps(stage)]
        if self.json and found not in supported:
            raise self.refusal(f"Its tokenizer's {stage} is {' + '.join(found) or 'missing'}.")

    def added_tokens(self) -> list[dict[str, Any]]:
        decoder = self.settings.get("added_tokens_decoder", {})
        tokens = {token["content"]: token | {"id": int(id)} for id, token in decoder.items()}
        tokens |= {token["content"]: token for token in self.json.get("added_tokens", [])}
        named = [*self.settings.get("additional_special_tokens", []), *self.settings.values()]
        for content, id in self.checkpoint.read("added_tokens.json").items():
            tokens.setdefault(content, {"content": content, "id": id, "special": content in named})
        return list(tokens.values())

    def refuse_added_words(self) -> None:
        for token in self.added_tokens():
            if not token.get("special"):
                raise self.refusal(f"Its tokenizer has added words, such as {token['content']!r}.")

    def special_ids(self, pieces: Sequence[str]) -> SpecialIds:
        stated = {**self.settings, **self._template_tokens()}
        stated["unk_token"] = self.model.get("unk_token") or stated.get("unk_token")
        ids = []
        for role, usual in _USUAL_SPECIALS.items():
            token = stated.get(role)
            names = [token["content"] if isinstance(token, dict) else token] if token else usual
            if not (found := [name for name in names if name in pieces]):
                raise self.refusal(f"Its tokenizer lacks the token {names[0]}.")
            ids.append(pieces.index(found[0]))
        return SpecialIds(*ids)

    def refusal(self, cause: str) -> UserError:
        return self.checkpoint.refusal(cause, _SUPPORTED)

    def _template_tokens(self) -> Mapping[str, str]:
        """The tokens that the post-processor puts around a text."""
        for step in self.steps("post_processor"):
            if "cls" in step:
                return {"cls_token": step["cls"][0], "sep_token": step["sep"][0]}
            if len(template := step.get("single", [])) == 3 and "Sequence" in template[1]:
                first, last = (template[end]["SpecialToken"]["id"] for end in (0, -1))
                return {"cls_token": first, "sep_token": last}
        return {}


def _read_wordpiece(files: _Files) -> WordPieceSpec:
    files.refuse_added_words()
    files.require_steps("normalizer", ["BertNormalizer"])
    files.require_steps("pre_tokenizer", ["BertPreTokenizer"])
    settings, (normalizer, *_) = files.settings, [*files.steps("normalizer"), {}]
    usual = {
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "type": "WordPiece",
    }
    usual |= {"clean_text": True, "do_basic_tokenize": True, "word_tokenizer_type": None}
    stated = {**settings, **normalizer, "type": "WordPiece", **files.model}
    for name, value in usual.items():
        if stated.get(name, value) != value:
            raise files.refusal(f"Its tokenizer's {name} is {stated[name]!r}.")
    if "Japanese" in (settings.get("tokenizer_class") or ""):
        raise files.refusal(f"Its {settings['tokenizer_class']} is not BERT's WordPiece.")
    vocab = files.model.get("vocab")
    pieces = sorted(vocab, key=vocab.get) if vocab else files.lines("vocab.txt")
    lower_case = settings.get("do_lower_case", normalizer.get("lowercase", True))
    strip_accents = settings.get("strip_accents", normalizer.get("strip_accents"))
    split_han = settings.get("tokenize_chinese_chars", normalizer.get("handle_chinese_chars", True))
    return WordPieceSpec(
        special_ids=files.special_ids(pieces),
        pieces=tuple(pieces),
        lower_case=lower_case,
        strip_accents=lower_case if strip_accents is None else strip_accents,
        split_han=split_han,
    )


def _read_byte_level(files: _Files) -> ByteLevelSpec:
    files.require_steps("normalizer", [], ["NFC"])
    files.require_steps("pre_tokenizer", ["ByteLevel"], ["Digits", "ByteLevel"])
    *digits, pre_tokenizer = files.steps("pre_tokenizer") or [{}]
    if digits and (not digits[0].get("individual_digits") or pre_tokenizer.get("add_prefix_space")):
        raise files.refusal("Its BPE does not cut numbers as SmolLM2's does.")
    options = ("continuing_subword_prefix", "end_of_word_suffix", "ignore_merges")
    if not pre_tokenizer.get("use_regex", True) or any(map(files.model.get, options)):
        raise files.refusal("Its BPE does not cut words as GPT-2's does.")
    ids = dict(files.model.get("vocab") or files.checkpoint.read("vocab.json"))
    merges = files.model.get("merges") or files.lines("merges.txt")[1:]  # after a version line
    joined = ("".join(merge).replace(" ", "") for merge in merges if merge)
    merged = tuple(dict.fromkeys(ids[piece] for piece in joined))

    added = {}
    for token in files.added_tokens():
        ids[token["content"]] = token["id"]
        if not token.get("special"):
            if any(map(token.get, ("lstrip", "rstrip", "single_word"))):
                raise files.refusal(f"Its added word {token['content']!r} has rules of its own.")
            added[token["content"]] = token["id"]
    by_id = {id: piece for piece, id in ids.items()}
    pieces = [by_id.get(id, "") for id in range(max(by_id) + 1)]
    reachable = {*merged, *(id for piece, id in ids.items() if len(piece) == 1)}
    return ByteLevelSpec(
        special_ids=files.special_ids(pieces),
        pieces=tuple(piece if id in reachable else "" for id, piece in enumerate(pieces)),
        merged=merged,
        added=added,
        split_digits=bool(digits),
        nfc=bool(files.steps("normalizer")),
        add_prefix_space=files.settings.get(
            "add_prefix_space", pre_tokenizer.get("add_prefix_space", False)
        ),
    )


def _unigram_pieces(files: _Files) -> tuple[list[tuple[str, float]], bytes]:
    """Each piece with its score, by id, and the compiled rules that normalise characters."""
    from sentencepiece import sentencepiece_model_pb2 as schema

    if isinstance(files.model.get("vocab"), list):
        steps = files.steps("normalizer")
        if odd := {step["type"] for step in steps} - {"Precompiled", "Replace", "Strip"}:
            raise files.refusal(f"Its tokenizer's normalizer is {' + '.join(sorted(odd))}.")
        rules = next(filter(None, (step.get("precompiled_charsmap") for step in steps)), "")
        return [(piece, score) for piece, score in files.model["vocab"]], base64.b64decode(rules)
    if not (paths := sorted(files.checkpoint.folder.glob("*piece*.model"))):
        raise files.refusal("It has no tokenizer files of a known kind.")
    model = schema.ModelProto.FromString(paths[0].read_bytes())
    if model.trainer_spec.model_type != model.trainer_spec.UNIGRAM:
        raise files.refusal("Its SentencePiece model is not a unigram model.")
    scored = [(piece.piece, piece.score) for piece in model.pieces]
    if [piece for piece, _ in scored[:3]] == ["<unk>", "<s>", "</s>"]:
        scored[:3] = [(special, 0.0) for special in _FAIRSEQ_SPECIALS]  # as XLM-R numbers them
    return scored, model.normalizer_spec.precompiled_charsmap
