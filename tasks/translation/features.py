"""From raw text to sentences and ids, and back, in TensorFlow ops."""

import base64

import tensorflow as tf
import tensorflow_text as tf_text

from seqwright.shared import text_ops
from seqwright.shared.contract import Tensor
from seqwright.shared.patterns import SPACE
from seqwright.tasks.translation.records import END, TranslationVocabulary

# RE2 cannot look around a match, so breaks are marked first and the false ones then unmarked.
# The marks are code points that Unicode sets aside for such use.
_BREAK, _BLOCK = "\ufdd0", "\ufdd1"
_ABBREVIATIONS = (
    "Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|Sra|Srta|Mme|Mlle|MM|Hr|Fr|Nr|Gen|Col|Capt|Lt|Sgt|Rev|Gov|Sen"
    "|Fig|Abb|Vol|vs|cf|ca|bzw|vgl|sog|inkl|approx|Sig|Dott|Dhr|Jan|Feb|Aug|Sept|Oct|Nov|Dec"
)
_CLOSERS, _OPENERS = r"""["'’”“»«)\]」』]""", r"""["'‘“„«»(\[¿¡—–-]"""
_SENTENCE_END = rf"([.!?…؟।](?: ?»|{_CLOSERS})*) ((?:{_OPENERS} ?)*[\p{{Lu}}\p{{Lo}}\p{{N}}])"
_UNSPACED_END = rf"([。！？]+{_CLOSERS}*) ?"
_ORDINAL = r"(?:^|(?i:\b(?:[ai]m|vom|zu[mr]|de[mnrs]|die|das)) )\d\d?"  # as German writes it
_FALSE_END = rf"((?:(?:^|[ .({_BREAK}])(?:\p{{L}}|{_ABBREVIATIONS})|{_ORDINAL})\.){_BREAK}"


def tidy(texts: Tensor) -> Tensor:
    """Composed accents, and single plain spaces."""
    texts = tf_text.normalize_utf8(text_ops.well_formed(texts), "NFC")
    return tf.strings.strip(tf.strings.regex_replace(texts, f"[{SPACE}]+", " "))


def split_sentences(lines: Tensor, longest: int) -> Tensor:
    """Ragged [lines, sentences]. A sentence of over `longest` characters is cut into parts, after
    a comma or a word if possible, since the model would leave out what it has no room for."""
    lines = tf.strings.regex_replace(tidy(lines), _BREAK, "\ufffd")
    lines = tf.strings.regex_replace(lines, _SENTENCE_END, rf"\1{_BREAK}\2")
    lines = tf.strings.regex_replace(lines, _UNSPACED_END, rf"\1{_BREAK}")
    for _ in range(2):  # matches cannot overlap, and those in J. R. Smith would
        lines = tf.strings.regex_replace(lines, _FALSE_END, r"\1 ")
    other, most = f"[^{_BREAK}]", f"{{1,{longest}}}"
    part = (
        f"{other}{most}(?:{_BREAK}|$)|{other}{{{longest // 3},{longest}}}(?:[,;:] |[，、；])"
        f"|{other}{most} |{other}{most}"
    )
    parts = tf.strings.split(tf.strings.regex_replace(lines, part, rf"\0{_BREAK}"), _BREAK)
    parts = tf.strings.strip(parts)
    return tf.ragged.boolean_mask(parts, tf.not_equal(parts, ""))


class Pieces:
    """SentencePiece's own ops, which hold the vocabulary inside the export."""

    def __init__(self, vocabulary: TranslationVocabulary) -> None:
        self.ops = tf_text.SentencepieceTokenizer(base64.b64decode(vocabulary.sentencepiece))
        self._prompt = vocabulary.base.prompt if vocabulary.base else ""

    def encode_sources(self, sentences: Tensor) -> Tensor:
        return self.encode(self._prompt + " " + sentences)

    def encode(self, sentences: Tensor) -> Tensor:
        """Ids [batch, pieces], ragged, each row closed by END."""
        # SentencePiece writes a space as ▁, so a real ▁ needs a stand-in.
        ids = self.ops.tokenize(tf.strings.regex_replace(tidy(sentences), "▁", _BLOCK))
        return tf.concat([ids, tf.fill([ids.nrows(), 1], END)], axis=1)

    def decode(self, ids: Tensor) -> Tensor:
        """Texts [batch] from ids [batch, pieces], in which PAD and END stand for nothing."""
        return tidy(tf.strings.regex_replace(self.ops.detokenize(ids), _BLOCK, "▁"))

    def spell(self, ids: Tensor) -> Tensor:
        return self.ops.id_to_string(ids)
