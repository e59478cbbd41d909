"""The translator on a pretrained encoder-decoder."""

from dataclasses import replace

from seqwright.shared.console import say, warn
from seqwright.shared.contract import Learner, PretrainedHead
from seqwright.shared.models.checkpoint import Checkpoint
from seqwright.shared.models.protocols import Seq2Seq
from seqwright.shared.models.registry import Backbone
from seqwright.shared.tokenizers.marian import read_marian
from seqwright.shared.tokenizers.reading import read_sentencepiece
from seqwright.tasks.translation.config import TranslationConfig
from seqwright.tasks.translation.languages import english_names, is_same_language, language_of
from seqwright.tasks.translation.records import (
    MAX_LENGTH,
    Lengths,
    Sentence,
    TranslationVocabulary,
)


class TranslationHead(PretrainedHead[TranslationConfig, Sentence, TranslationVocabulary]):
    protocol, class_suffix = Seq2Seq, "ConditionalGeneration"

    def from_pretrained(
        self, checkpoint: Checkpoint, config: TranslationConfig
    ) -> tuple[TranslationVocabulary, Backbone]:
        if (checkpoint.folder / "source.spm").exists():
            source, target, special_ids, languages = read_marian(checkpoint)
            prompt = _language_token(checkpoint, config, languages)
        else:
            tokenizer, prompt = read_sentencepiece(checkpoint), _prompt(checkpoint, config)
            source, target, special_ids = tokenizer.model, "", tokenizer.special_ids
        if prompt:
            say(f"Each source is read after the prompt {prompt!r}.")
        size = checkpoint.config["vocab_size"]
        vocabulary = TranslationVocabulary(
            source, size, Lengths(1), MAX_LENGTH, " ", prompt, special_ids, target
        )
        named = checkpoint.read("tokenizer_config.json").get("target_lang")
        if language := language_of(
            config.data.target_lang or prompt.partition(" to ")[2] or prompt or named or ""
        ):
            between = "" if language in ("zh", "ja") else " "
            vocabulary = replace(vocabulary, target_language=language, between_sentences=between)
        return vocabulary, Backbone.of(checkpoint)

    def learner(
        self, config: TranslationConfig, vocabulary: TranslationVocabulary, backbone: Backbone
    ) -> Learner[Sentence]:
        from seqwright.tasks.translation.learner import TranslationLearner

        model = backbone.build(Seq2Seq, config.model.dropout, config.training.frozen_layers)
        return TranslationLearner(config, vocabulary, model)


def _language_token(checkpoint: Checkpoint, config: TranslationConfig, tokens: list[str]) -> str:
    """Marian's prompt. A model of one pair needs none, and is held to the pair that it names."""
    stated = checkpoint.read("tokenizer_config.json")
    if not (tokens or config.training.max_steps):
        for side in ("source_lang", "target_lang"):
            asked, own = getattr(config.data, side), language_of(stated.get(side) or "")
            if asked and own and language_of(asked) != own:
                cause = f"It translates {stated.get('source_lang')} to {stated.get('target_lang')}."
                raise checkpoint.refusal(cause, "Choose the model for your pair of languages.")
    if not tokens:
        return ""
    asked = (config.model.prompt or config.data.target_lang or "").strip("<>")
    fitting = [token for token in tokens if token.strip("<>") == asked] or [
        token for token in tokens if asked and is_same_language(token.strip("<>"), asked)
    ]
    if not (found := fitting or ([] if asked or tokens[1:] else tokens)):
        codes = ", ".join(sorted(token.strip("<>") for token in tokens))
        raise checkpoint.refusal(f"It translates into: {codes}.", "Choose with --target-lang.")
    return min(found, key=len)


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
