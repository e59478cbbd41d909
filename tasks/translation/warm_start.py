"""The translator on a pretrained encoder-decoder."""

from seqwright.shared.console import say, warn
from seqwright.shared.contract import Learner, PretrainedHead
from seqwright.shared.models.checkpoint import Checkpoint
from seqwright.shared.models.protocols import Seq2Seq
from seqwright.shared.models.registry import Backbone
from seqwright.shared.tokenizers.reading import read_sentencepiece
from seqwright.tasks.translation.config import TranslationConfig
from seqwright.tasks.translation.languages import english_names, language_of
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
        tokenizer, prompt = read_sentencepiece(checkpoint), _prompt(checkpoint, config)
        say(f"Each source is read after the prompt {prompt!r}.")
        size = checkpoint.config["vocab_size"]
        vocabulary = TranslationVocabulary(
            tokenizer.model, size, Lengths(1), MAX_LENGTH, " ", prompt, tokenizer.special_ids
        )
        return vocabulary, Backbone.of(checkpoint)

    def learner(
        self, config: TranslationConfig, vocabulary: TranslationVocabulary, backbone: Backbone
    ) -> Learner[Sentence]:
        from seqwright.tasks.translation.learner import TranslationLearner

        model = backbone.build(Seq2Seq, config.model.dropout, config.training.frozen_layers)
        return TranslationLearner(config, vocabulary, model)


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
