"""How a sentence-transformers checkpoint turns hidden states into one vector."""

from dataclasses import dataclass
from typing import Literal

from seqwright.shared.models.checkpoint import Checkpoint

_MODES = {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max"}


@dataclass(frozen=True)
class SentenceEmbedding:
    """The defaults serve an encoder that was not trained for this."""

    pooling: Literal["mean", "cls", "max"] = "mean"
    prompt: str = ""
    """What stands before each text."""
    max_length: int | None = None
    """The most tokens that it was trained to read."""
    is_trained: bool = False
    """Whether the encoder was trained to give such vectors."""


def read_sentence_embedding(checkpoint: Checkpoint) -> SentenceEmbedding:
    """Any dense layer after the pooling is left out, as a task's own head takes its place."""
    folder = next(checkpoint.folder.glob("*_Pooling"), checkpoint.folder / "1_Pooling")
    pooling = checkpoint.read(f"{folder.name}/config.json")
    flags = [key.removeprefix("pooling_mode_") for key in pooling if pooling[key] is True]
    modes = [_MODES.get(flag, flag) for flag in flags if flag != "include_prompt"]
    mode = pooling.get("pooling_mode") or " + ".join(modes) or "mean"

    settings = checkpoint.read("config_sentence_transformers.json")
    prompts = {name.lower(): text for name, text in (settings.get("prompts") or {}).items()}
    names = ("classification", (settings.get("default_prompt_name") or "").lower(), "query")
    prompt = next(filter(None, map(prompts.get, names)), "")
    if prompt and not pooling.get("include_prompt", True):
        mode = f"{mode} without the prompt"
    if mode not in _MODES.values():
        raise checkpoint.refusal(f"Its pooling is {mode}.", "Supported: mean, cls or max.")
    max_length = checkpoint.read("sentence_bert_config.json").get("max_seq_length")
    return SentenceEmbedding(mode, prompt, max_length, bool(pooling))  # type: ignore[arg-type]
