"""Serialisable Keras 3 layers, usable in any model. docs/layers.md has worked examples.

Sequences are [batch, time, ...]. A layer learns of their padding from explicit `lengths`, if they
are padded on the right, or else from a Keras mask, which it passes on to its first output.
"""

from seqwright.shared.layers.attention import AdditiveAttention, MultiHeadAttention
from seqwright.shared.layers.audio import LogMel, SpecAugment
from seqwright.shared.layers.crf import CRF, CRFLoss
from seqwright.shared.layers.decoder import AttentionDecoder
from seqwright.shared.layers.dropout import Dropout
from seqwright.shared.layers.encoder import SequenceEncoder
from seqwright.shared.layers.pooling import Pooling
from seqwright.shared.layers.recurrent import Recurrent
from seqwright.shared.layers.softmaxes import HierarchicalSoftmax, SampledSoftmax
from seqwright.shared.layers.transformer import TransformerBlock
from seqwright.shared.layers.transformer_decoder import TransformerDecoderBlock
from seqwright.shared.layers.words import CharacterCNN, WordDropout

__all__ = [
    "CRF",
    "AdditiveAttention",
    "AttentionDecoder",
    "CRFLoss",
    "CharacterCNN",
    "Dropout",
    "HierarchicalSoftmax",
    "LogMel",
    "MultiHeadAttention",
    "Pooling",
    "Recurrent",
    "SampledSoftmax",
    "SequenceEncoder",
    "SpecAugment",
    "TransformerBlock",
    "TransformerDecoderBlock",
    "WordDropout",
]
