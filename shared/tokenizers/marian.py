"""Marian's tokenizer: a SentencePiece model for each language, and one list of ids for both."""

import base64
from typing import NamedTuple

from seqwright.shared.models.checkpoint import Checkpoint
from seqwright.shared.tokenizers.specs import SpecialIds


class MarianPieces(NamedTuple):
    """Two SentencePiece models in Base64, whose ids are the network's."""

    source: str
    target: str
    special_ids: SpecialIds
    language_tokens: list[str]
    """Such as >>deu<<. A model of several target languages needs one before each source."""


def read_marian(checkpoint: Checkpoint) -> MarianPieces:
    from google.protobuf.message import DecodeError
    from sentencepiece import sentencepiece_model_pb2 as schema

    by_id = {id: piece for piece, id in checkpoint.read("vocab.json", required=True).items()}
    pieces = [by_id.get(id, f"<spare {id}>") for id in range(checkpoint.config["vocab_size"])]
    pad = checkpoint.config["pad_token_id"]
    if not {"</s>", "<unk>"} <= {*pieces} or checkpoint.config["decoder_start_token_id"] != pad:
        raise checkpoint.refusal("Its special tokens are not Marian's.", "Use an OPUS-MT model.")
    pieces[0], pieces[pad] = pieces[pad], pieces[0]  # as the network swaps them
    special_ids = SpecialIds(0, pieces.index("</s>"), pieces.index("<unk>"))
    languages = [piece for piece in pieces if piece.startswith(">>") and piece.endswith("<<")]

    def renumbered(name: str) -> str:
        try:
            model = schema.ModelProto.FromString((checkpoint.folder / name).read_bytes())
        except (OSError, DecodeError) as error:
            raise checkpoint.refusal(
                f"Its {name} is missing or damaged.", "Fetch it again."
            ) from error
        types = schema.ModelProto.SentencePiece
        scores = {each.piece: each.score for each in model.pieces if each.type == types.NORMAL}
        controls = {"</s>", pieces[0], *languages}
        del model.pieces[:]
        for piece in pieces:
            # A piece of the other language can be decoded, but no text is cut into it.
            kind = types.NORMAL if piece in scores else types.UNUSED
            model.pieces.add(
                piece=piece,
                score=scores.get(piece, 0),
                type=types.CONTROL if piece in controls else kind,
            )
        model.pieces[special_ids.unk].type = types.UNKNOWN
        return base64.b64encode(model.SerializeToString()).decode()

    return MarianPieces(renumbered("source.spm"), renumbered("target.spm"), special_ids, languages)
