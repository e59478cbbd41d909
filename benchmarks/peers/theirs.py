"""The peers' side of each comparison. This runs in their own environment, without Seqwright."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import turns
from turns import Turn, batches, inputs, warmed

THREADS = len(os.sched_getaffinity(0))
SPACY_EPOCHS = 10
SETFIT_ITERATIONS = 5


def _torch() -> Any:
    import torch

    torch.set_num_threads(THREADS)
    return torch


def language_model(folder: Path) -> Turn:
    from torch_models import LanguageModel

    torch, settings = _torch(), inputs(folder)
    model = LanguageModel(map(torch.tensor, np.load(folder / "weights.npz").values()), settings)
    groups = [
        {"params": [p for p in model.parameters() if p.ndim == n], "weight_decay": decay}
        for n, decay in ((1, 0), (2, settings["weight_decay"]))
    ]
    optimizer = torch.optim.AdamW(groups, turns.RATE, eps=1e-7, fused=True)
    source, state = iter(torch.tensor(np.load(folder / "batches.npy")).long()), None

    def step() -> float:
        nonlocal state
        loss, state = model(next(source), state)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return loss.item()

    for _ in range(turns.WARM_STEPS):
        step()
    return lambda: float(np.mean([step() for _ in range(turns.STEPS)]))


def fine_tuning(folder: Path) -> Turn:
    """All layers but the embeddings, under the head that Seqwright gives RoBERTa."""
    from transformers import AutoModel

    torch, is_mixed = _torch(), inputs(folder)[0] == "mixed_bfloat16"
    options = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    model = AutoModel.from_pretrained(turns.ROBERTA, add_pooling_layer=False, **options).train()
    model.embeddings.requires_grad_(False)
    head = torch.nn.Linear(model.config.hidden_size, 2)
    for weight in head.parameters():
        torch.nn.init.zeros_(weight)
    weights = [*model.encoder.parameters(), *head.parameters()]
    optimizer = torch.optim.AdamW(weights, turns.TUNING_RATE, eps=1e-7, fused=True)
    arrays = np.load(folder / "batches.npz")
    source = zip(*(torch.tensor(arrays[name]).long() for name in ("pieces", "target")), strict=True)

    def step() -> float:
        pieces, target = next(source)
        ends = 1 + (pieces > 0).sum(1, keepdim=True)
        ids = torch.nn.functional.pad((pieces - 1).clamp(min=0), (1, 1)).scatter(1, ends, 2)
        mask = torch.arange(turns.WIDTH) <= ends
        with torch.autocast("cpu", enabled=is_mixed):
            hidden = model(ids, mask).last_hidden_state
        pooled = torch.nn.functional.normalize((hidden.float() * mask[:, :, None]).sum(1))
        loss = torch.nn.functional.cross_entropy(head(pooled), target[:, 0])
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        return loss.item()

    step(), step()
    return lambda: float(np.mean([step() for _ in range(turns.TUNING_STEPS)]))


def ner(folder: Path) -> Turn:
    import spacy

    if not (folder / "spacy").exists():
        _train_spacy(folder)
    pipeline = spacy.load(folder / "spacy" / "model-best")

    def tag(texts: Sequence[str]) -> list[Any]:
        documents = pipeline.pipe(texts, batch_size=256)
        return [[(e.start_char, e.end_char, e.label_) for e in each.ents] for each in documents]

    return warmed(tag, inputs(folder))


def _train_spacy(folder: Path) -> None:
    """Its own configuration for a CPU, on the splits of Seqwright's run."""
    import json

    import spacy
    from spacy.tokens import Doc, DocBin

    vocabulary = spacy.blank("en").vocab
    for split in ("train", "dev"):
        documents = DocBin()
        for line in (folder / "run" / "data" / f"{split}.jsonl").read_bytes().splitlines():
            if not (example := json.loads(line))["tokens"]:  # a teacher has labelled it
                continue
            document = Doc(vocabulary, example["text"].split(" "))
            document.ents = [document.char_span(*span) for span in example["spans"]]
            documents.add(document)
        documents.to_disk(folder / f"{split}.spacy")
    for command in (
        "init config spacy.cfg --lang en --pipeline ner --optimize efficiency --force",
        "train spacy.cfg --paths.train train.spacy --paths.dev dev.spacy --output draft "
        "--training.patience 0 "
        f"--training.max_epochs {SPACY_EPOCHS} --training.eval_frequency 1000",
    ):
        words = [sys.executable, "-m", "spacy", *command.split()]
        subprocess.run(words, cwd=folder, stdout=sys.stderr, check=True)
    (folder / "draft").rename(folder / "spacy")


def sentiment(folder: Path) -> Turn:
    from transformers import AutoModelForSequenceClassification

    return _labelling(AutoModelForSequenceClassification.from_pretrained(turns.SENTIMENT), folder)


def optimum(folder: Path) -> Turn:
    """Its dynamic quantisation, as its guide shows it for this CPU."""
    from optimum.onnxruntime import ORTModelForSequenceClassification as Model
    from optimum.onnxruntime import ORTQuantizer
    from optimum.onnxruntime.configuration import AutoQuantizationConfig

    if not (folder / "optimum").exists():
        quantizer = ORTQuantizer.from_pretrained(
            Model.from_pretrained(turns.SENTIMENT, export=True)
        )
        config = AutoQuantizationConfig.avx512_vnni(is_static=False, per_channel=False)
        quantizer.quantize(config, folder / "optimum")
    model = Model.from_pretrained(folder / "optimum", file_name="model_quantized.onnx")
    return _labelling(model, folder)


def _labelling(model: Any, folder: Path) -> Turn:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(turns.SENTIMENT)

    @_torch().inference_mode()
    def label(texts: Sequence[str]) -> list[str]:
        encoded = (
            tokenizer(batch, padding=True, return_tensors="pt") for batch in batches(texts, 32)
        )
        best = (model(**batch).logits.argmax(1).tolist() for batch in encoded)
        return [model.config.id2label[index] for batch in best for index in batch]

    return warmed(label, inputs(folder))


def setfit(folder: Path) -> Turn:
    """Its default would pair every example with every other: over half a million pairs."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    _torch()
    train, test = (
        Dataset.from_csv(file).rename_column("category", "label") for file in inputs(folder)
    )
    SetFitModel.from_pretrained(turns.MINILM)

    def job() -> float:
        model = SetFitModel.from_pretrained(turns.MINILM)
        arguments = TrainingArguments(
            str(folder), num_iterations=SETFIT_ITERATIONS, save_strategy="no", report_to="none"
        )
        Trainer(model, arguments, train).train()
        return 100 * np.mean(np.array(model.predict(list(test["text"]))) == np.array(test["label"]))

    return job


def t5(folder: Path) -> Turn:
    from transformers import AutoTokenizer, T5ForConditionalGeneration

    tokenizer = AutoTokenizer.from_pretrained(turns.T5)
    model = T5ForConditionalGeneration.from_pretrained(turns.T5)

    @_torch().inference_mode()
    def translate(batch: Sequence[str]) -> list[str]:
        encoded = tokenizer([turns.PROMPT + x for x in batch], padding=True, return_tensors="pt")
        ids = model.generate(
            **encoded, num_beams=turns.BEAMS, max_new_tokens=128, early_stopping=True
        )
        return tokenizer.batch_decode(ids, skip_special_tokens=True)

    return warmed(
        lambda texts: [x for b in batches(texts, 32) for x in translate(b)], inputs(folder)
    )


def ctranslate2(folder: Path) -> Turn:
    import ctranslate2
    from transformers import AutoTokenizer

    if not (folder / "converted").exists():
        ctranslate2.converters.TransformersConverter(turns.T5).convert(str(folder / "converted"))
    tokenizer = AutoTokenizer.from_pretrained(turns.T5)
    model = ctranslate2.Translator(
        str(folder / "converted"), compute_type="float32", intra_threads=THREADS
    )

    def translate(texts: Sequence[str]) -> list[str]:
        sources = [
            tokenizer.convert_ids_to_tokens(tokenizer.encode(turns.PROMPT + x)) for x in texts
        ]
        results = model.translate_batch(sources, beam_size=turns.BEAMS, max_batch_size=32)
        return [tokenizer.convert_tokens_to_string(result.hypotheses[0]) for result in results]

    return warmed(translate, inputs(folder))


def gpt2(folder: Path) -> Turn:
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(turns.GPT2, padding_side="left")
    tokenizer.pad_token, model = (
        tokenizer.eos_token,
        AutoModelForCausalLM.from_pretrained(turns.GPT2),
    )

    @_torch().inference_mode()
    def generate(texts: Sequence[str]) -> list[str]:
        encoded = tokenizer(texts, padding=True, return_tensors="pt")
        ids = model.generate(**encoded, max_new_tokens=turns.NEW_TOKENS, do_sample=False)
        return tokenizer.batch_decode(
            ids[:, encoded.input_ids.shape[1] :], skip_special_tokens=True
        )

    return warmed(generate, inputs(folder))


def wav2vec2(folder: Path) -> Turn:
    import soundfile
    from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor

    processor = Wav2Vec2Processor.from_pretrained(turns.WAV2VEC2)
    model = Wav2Vec2ForCTC.from_pretrained(turns.WAV2VEC2)

    @_torch().inference_mode()
    def transcribe(file: str) -> str:
        """One by one, since padding changes this model's answers."""
        samples, rate = soundfile.read(file, dtype="float32")
        logits = model(**processor(samples, sampling_rate=rate, return_tensors="pt")).logits
        return processor.decode(logits[0].argmax(1)).lower()

    return warmed(lambda files: list(map(transcribe, files)), inputs(folder))


def whisper(folder: Path) -> Turn:
    import soundfile
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    processor = WhisperProcessor.from_pretrained(turns.WHISPER)
    model = WhisperForConditionalGeneration.from_pretrained(turns.WHISPER)

    @_torch().inference_mode()
    def transcribe(file: str) -> str:
        """One by one, as its pipeline does."""
        samples, rate = soundfile.read(file, dtype="float32")
        ids = model.generate(**processor(samples, sampling_rate=rate, return_tensors="pt"))
        return processor.decode(ids[0], skip_special_tokens=True).strip()

    return warmed(lambda files: list(map(transcribe, files)), inputs(folder))


def word2vec(folder: Path) -> Turn:
    from gensim.models import Word2Vec

    def train() -> str:
        model = Word2Vec(
            corpus_file=str(folder / "corpus.txt"),
            sg=1,
            vector_size=100,
            window=5,
            negative=5,
            min_count=5,
            epochs=5,
            workers=THREADS,
        )
        model.wv.save_word2vec_format(str(folder / "theirs.bin"), binary=True)
        return str(folder / "theirs.bin")

    return train


if __name__ == "__main__":
    sides = (language_model, fine_tuning, ner, sentiment, optimum, setfit, t5, ctranslate2)
    sides += (gpt2, wav2vec2, whisper, word2vec)
    turns.serve({side.__name__: side for side in sides})
