"""What tasks ask of a pretrained network. Each protocol is implemented by a Keras layer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Protocol

if TYPE_CHECKING:
    from pydantic import BaseModel

    from seqwright.shared.contract import Tensor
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
