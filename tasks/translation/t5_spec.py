"""Reading what a T5 checkpoint says about itself."""

import base64

from seqwright.shared.console import say, warn
from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.pretrained.checkpoint import Checkpoint
from seqwright.shared.pretrained.vocabularies import read_sentencepiece
from seqwright.tasks.translation.config import TranslationConfig
from seqwright.tasks.translation.languages import english_names, language_of
from seqwright.tasks.translation.records import (
    MAX_LENGTH,
    UNKNOWN,
    Lengths,
    Sentence,
    T5Spec,
    TranslationVocabulary,
)


def t5_vocabulary(checkpoint: Checkpoint, config: TranslationConfig) -> TranslationVocabulary:
    from seqwright.shared.pretrained.weights import Weights

    stated = checkpoint.config
    checkpoint.require(
        feed_forward_proj=["relu", "gated-gelu"],
        num_decoder_layers=[None, stated["num_layers"]],
        relative_attention_num_buckets=[32],
        relative_attention_max_distance=[128],
        layer_norm_epsilon=[1e-6],
        decoder_start_token_id=[0],
    )
    spec = T5Spec(
        layers=stated["num_layers"],
        heads=stated["num_heads"],
        units=stated["d_model"],
        feed_units=stated["d_ff"],
        head_units=stated["d_kv"],
        gated=stated.get("feed_forward_proj") == "gated-gelu",
        tied="lm_head.weight" not in Weights(checkpoint),
        scaled=stated.get("scale_decoder_outputs", stated.get("tie_word_embeddings", True)),
        prompt=_prompt(checkpoint, config),
    )
    say(f"Each source is read after the prompt {spec.prompt!r}.")
    pieces = read_sentencepiece(checkpoint, ("<pad>", "</s>", "<unk>"))
    return TranslationVocabulary(pieces, stated["vocab_size"], Lengths(1), MAX_LENGTH, " ", spec)


def note_unknown_letters(
    split: Split[Sentence], vocabulary: TranslationVocabulary, findings: Findings
) -> None:
    """T5's pieces have no bytes to fall back on."""
    import sentencepiece

    model = base64.b64decode(vocabulary.sentencepiece)
    encode = sentencepiece.SentencePieceProcessor(model_proto=model).encode
    for sentence in split:
        if UNKNOWN in encode(" ".join([sentence.text, *sentence.references])):
            findings.warn("has characters that this T5 can neither read nor write", sentence.origin)


def _prompt(checkpoint: Checkpoint, config: TranslationConfig) -> str:
    if config.model.prompt is not None:
        return config.model.prompt
    tasks = checkpoint.config.get("task_specific_params") or {}
    known = [
        task.get("prefix", "").strip() for name, task in tasks.items() if "translation" in name
    ]
    source, target = config.data.source_lang or "en", config.data.target_lang
    if not target:
        if known[1:]:
            warn("This T5 knows several languages. Choose with --source-lang and --target-lang.")
        return known[0] if known else ""
    source, target = (
        english_names().get(language_of(x) or "", x).title() for x in (source, target)
    )
    prompt = f"translate {source} to {target}:"
    if known and prompt not in known and not config.training.max_steps:
        cause = f"It does not list {source} to {target}, only: {' '.join(known)}"
        raise checkpoint.refusal(cause, f"Fine-tune it, or insist with --set prompt={prompt!r}.")
    return prompt
