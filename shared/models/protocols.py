"""What tasks ask of a pretrained network. Each protocol is implemented by a Keras layer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

if TYPE_CHECKING:
    from pydantic import BaseModel

    from seqwright.shared.contract import Tensor
    from seqwright.shared.layers.attention import KVCache
    from seqwright.shared.models.weights import Weights


class Network(Protocol):
    """Its constructor takes a `config_type`, a dropout rate and the number of frozen layers."""

    config_type: ClassVar[type[BaseModel]]
    """The fields of config.json that it reads. A `Literal` lists the values that it implements."""

    def load_checkpoint(self, weights: Weights) -> None: ...


class HeadTransform(Protocol):
    """The part of a transformers head that lies before its last dense layer."""

    classifier: str
    """The name of that dense layer in a checkpoint."""
    first_only: bool
    """Whether it reads only the first position."""

    def __call__(self, hidden: Tensor, lengths: Tensor) -> Tensor: ...

    def load_checkpoint(self, weights: Weights) -> None: ...


class TextEncoder(Network, Protocol):
    tokens: Any
    """The embedding layer."""
    units: int
    max_length: int
    """The most tokens that it reads at once, special ones included."""

    def __call__(
        self, ids: Tensor, lengths: Tensor, training: bool = False, first_only: bool = False
    ) -> Tensor:
        """Ids [rows, time], with their special tokens, to hidden states [rows, time, units].

        With `first_only`, it may leave out all positions but the first.
        """

    def sequence_head(self) -> HeadTransform:
        """That of `...ForSequenceClassification`: from the hidden states to [rows, units]."""

    def token_head(self) -> HeadTransform:
        """That of `...ForTokenClassification`, which keeps the hidden states' shape."""


class AudioEncoder(Network, Protocol):
    units: int

    def __call__(
        self, audio: Tensor, lengths: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Samples [batch, samples] to hidden states [batch, frames, units], and frames [batch]."""


class Translator(Protocol):
    """An encoder and a decoder. `source` and `previous` are ids [batch, time], padded with 0."""

    def __call__(
        self, source: Tensor, previous: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Teacher forcing: the logits of the token after each of `previous`, [batch, steps,
        vocabulary], and the cross-attention weights [batch, steps, time]."""

    def encode(self, source: Tensor) -> tuple[Any, Any]:
        """The decoder's initial state, and the context that it reads at each step. Both are nests
        of tensors."""

    def step(self, last: Tensor, state: Any, context: Any) -> tuple[Tensor, Any]:
        """One step of `beam_search`."""


class Seq2Seq(Network, Translator, Protocol):
    """A pretrained `Translator`, which is a `keras.Model`."""


class CausalLM(Network, Protocol):
    """A decoder that predicts each token from those before it, which is a `keras.Model`."""

    max_length: int
    """The most tokens that it reads at once."""

    def empty_caches(self, rows: Tensor) -> list[KVCache]: ...

    def __call__(
        self,
        ids: Tensor,
        positions: Tensor,
        caches: list[KVCache],
        attention_mask: Tensor,
        training: bool = False,
    ) -> tuple[Tensor, list[KVCache]]:
        """The hidden states [rows, steps, units] of `ids` [rows, steps], and the extended caches.
        `positions` is [rows or 1, steps], and the mask [rows or 1, steps, cached + steps]."""

    def logits(self, hidden: Tensor) -> Tensor:
        """[..., units] to [..., vocabulary], in float32."""


class TranscriberTokens(NamedTuple):
    start: int
    end: int
    previous: int
    """Opens text that is given as what was said before."""
    no_speech: int
    languages: dict[str, int]
    """By code. Empty if the model knows only English."""
    task: list[int]
    """Follow the language, and ask for a plain transcript."""
    never: list[int]
    """Are never written. The last is the last of all tokens."""
    never_first: list[int]


class Transcriber(Network, Protocol):
    """An encoder of audio and a decoder of text, which is a `keras.Model`."""

    special: TranscriberTokens
    window: int
    """The samples that it hears at once."""
    stride: int
    """Samples for each frame of the encoder."""
    max_length: int

    def encode(self, audio: Tensor, training: bool = False) -> Tensor:
        """Samples [batch, up to `window`] to hidden states [batch, frames, units]."""

    def memories(self, encoded: Tensor) -> list[KVCache]:
        """What each layer of the decoder attends to."""

    def decode(
        self, ids: Tensor, caches: list[KVCache], memories: list[KVCache], training: bool = False
    ) -> tuple[Tensor, Tensor, list[KVCache]]:
        """The hidden states of `ids`, the attention [batch, heads, steps, frames] of the heads that
        follow the speech, and the extended caches."""

    def logits(self, hidden: Tensor) -> Tensor:
        """[rows, units] to [rows, vocabulary]."""
