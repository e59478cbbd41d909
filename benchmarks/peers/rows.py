"""The work of each comparison: its inputs, its size, and how its quality is judged."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import jiwer
import sacrebleu
import turns

import seqwright
from seqwright.api.job import Job
from seqwright.shared.data.findings import Findings
from seqwright.tasks.embeddings.records import words_of
from seqwright.tasks.speech.records import SAMPLE_RATE
from seqwright.tasks.speech.spelling import normalise

TOKENS, ALPHABET, EMBEDDING = 1024, 67, 64
"""Of the language models: a batch, and the two ends of the network."""


@dataclass(frozen=True)
class Work:
    inputs: Any
    size: float
    unit: str
    quality: Callable[[Any], float]
    measure: str
    tolerance: float
    """How much worse than the peer's our quality may be; negative if lower is better."""
    flops: float = 0
    """In matrix products, for each unit."""


@dataclass(frozen=True)
class Row:
    peer: str
    ours: str
    theirs: str
    work: Callable[[Path], Work]
    turns: int = 5
    environment: str = ""
    """The peer's, if it needs one of its own beside that of the others."""


def examples(task: str, data: str, split: str) -> list[Any]:
    job = Job.of(task, data)
    return list(job.task.reader.read(*job.files[split], job.config, Findings()))


def training(settings: dict[str, Any], products: int) -> Work:
    """`products` is the multiplications for a token, forwards. Backwards they are twice that."""
    settings |= {"weight_decay": 0.1, "averaging": 0, "dropout": 0, "batch_tokens": TOKENS}
    flops = 6 * (products + settings["units"] * ALPHABET)
    return Work(settings, TOKENS * turns.STEPS, "tokens/s", float, "loss", -0.03, flops)


def transformer(folder: Path, units: int = 128, layers: int = 4, span: int = 64) -> Work:
    sizes = {"units": units, "layers": layers, "heads": 4, "span": span, "window": span}
    products = EMBEDDING * units + layers * (12 * units**2 + 2 * 2 * span * units)
    return training({"encoder": "transformer", "precision": "float32", **sizes}, products)


def lstm(folder: Path, precision: str = "auto", units: int = 256) -> Work:
    settings = {"encoder": "lstm", "units": units, "precision": precision}
    return training(settings, 4 * units * (units + EMBEDDING))


def fine_tuning(folder: Path, precision: str = "float32") -> Work:
    train = examples("sentiment", "sst", "train")[: 64 * turns.ROWS]
    inputs = [precision, [e.text for e in train], [e.label == "positive" for e in train]]
    tokens = turns.TUNING_STEPS * turns.ROWS * turns.WIDTH
    return Work(inputs, tokens, "tokens/s", float, "loss", -0.03, 6 * 12 * 12 * 768**2)


def ner(folder: Path) -> Work:
    if not (folder / "run/report").exists():
        seqwright.train("ner", "conll2003", out=folder / "run", resume=True)
    return _tagging()


def student(folder: Path) -> Work:
    """The teacher labels the text of the English Web Treebank."""
    if not (folder / "onnx").exists():
        teacher = seqwright.train(
            "ner", "conll2003", start_from="auto", out=folder / "teacher", resume=True
        )
        texts = [example.text for example in examples("ner", "ud_en_ewt", "train")]
        run = seqwright.distill(teacher, texts, out=folder / "run", resume=True)
        seqwright.export(run, folder / "onnx", format="onnx", int8=True)
    return _tagging()


def _tagging() -> Work:
    test = examples("ner", "conll2003", "test")
    wanted = {(n, *span) for n, example in enumerate(test) for span in example.spans}

    def f1(outputs: list[Any]) -> float:
        given = {(n, *span) for n, spans in enumerate(outputs) for span in spans}
        return 200 * len(given & wanted) / (len(given) + len(wanted))

    return Work([e.text for e in test], sum(map(len, test)), "words/s", f1, "F1", 0)


def sentiment(folder: Path, every: int = 3) -> Work:
    dev = sorted(examples("sentiment", "sst", "dev")[::every], key=lambda e: len(e.text))

    def accuracy(labels: list[str]) -> float:
        return 100 * sum(x.lower() == e.label for x, e in zip(labels, dev, strict=True)) / len(dev)

    return Work([e.text for e in dev], len(dev), "sentences/s", accuracy, "accuracy", 0.5)


def int8(folder: Path) -> Work:
    if not (folder / "onnx").exists():
        seqwright.export(f"hf://{turns.SENTIMENT}", folder / "onnx", format="onnx", int8=True)
    return sentiment(folder, every=1)


def few_examples(folder: Path) -> Work:
    data = Path(os.environ["SEQWRIGHT_DATA"], "banking77").absolute()
    files = [str(data / name) for name in ("ten_each.csv", "test.csv")]
    return Work(files, 3600, "jobs/hour", float, "accuracy", 0)


def t5(folder: Path) -> Work:
    test = sorted(examples("translation", "multi30k", "test")[::8], key=lambda e: len(e.text))
    references = [[example.references[0] for example in test]]

    def bleu(outputs: list[str]) -> float:
        return sacrebleu.corpus_bleu(outputs, references).score

    return Work([e.text for e in test], len(test), "sentences/s", bleu, "BLEU", 1)


def prompts(folder: Path, count: int) -> Work:
    texts = [
        " ".join(e.text.split()[:8]) for e in examples("translation", "multi30k", "test")[:count]
    ]
    return Work(
        texts, count * turns.NEW_TOKENS, "tokens/s", lambda x: sum(map(len, x)), "characters", 0
    )


def speech(folder: Path, every: int = 1) -> Work:
    clips = examples("speech", "librispeech", "test")[::every]

    def wer(outputs: list[str]) -> float:
        return jiwer.wer([clip.transcript for clip in clips], list(map(normalise, outputs)))

    seconds = sum(clip.samples for clip in clips) / SAMPLE_RATE
    return Work([c.path for c in clips], seconds, "s of audio/s", lambda x: 100 * wer(x), "WER", -1)


def word2vec(folder: Path) -> Work:
    from gensim.models import KeyedVectors

    job = Job.of("embeddings", "novels100")
    with (folder / "corpus.txt").open("w") as corpus:
        for item in job.task.reader.read(*job.files["train"], job.config, Findings()):
            print(*words_of(item.text, pretokenized=False), file=corpus)

    def accuracy(file: str) -> float:
        vectors = KeyedVectors.load_word2vec_format(file, binary=True)
        return 100 * vectors.evaluate_word_analogies(*job.files["test"], restrict_vocab=30_000)[0]

    return Work(None, 3600, "trainings/hour", accuracy, "analogies", 0)


ROWS = {
    "transformer": Row("PyTorch", "language_model", "language_model", transformer),
    "lstm": Row("PyTorch", "language_model", "language_model", lstm),
    "lstm_float32": Row(
        "PyTorch", "language_model", "language_model", partial(lstm, precision="float32")
    ),
    "roberta": Row("transformers", "fine_tuning", "fine_tuning", fine_tuning, 3),
    "roberta_bfloat16": Row(
        "transformers",
        "fine_tuning",
        "fine_tuning",
        partial(fine_tuning, precision="mixed_bfloat16"),
        2,
    ),
    "ner": Row("spaCy", "ner", "ner", ner),
    "student": Row("spaCy", "ner", "ner", student),
    "sentiment": Row("transformers", "sentiment", "sentiment", sentiment),
    "int8": Row("transformers", "int8", "sentiment", int8, 3),
    "optimum": Row("Optimum", "int8", "optimum", int8, environment="optimum-venv"),
    "setfit": Row("SetFit", "few_examples", "setfit", few_examples, 1),
    "t5": Row("transformers", "t5", "t5", t5, 3),
    "ctranslate2": Row("CTranslate2", "t5", "ctranslate2", t5, 3),
    "gpt2": Row("transformers", "gpt2", "gpt2", partial(prompts, count=1)),
    "gpt2_batch": Row("transformers", "gpt2", "gpt2", partial(prompts, count=16), 3),
    "wav2vec2": Row("transformers", "wav2vec2", "wav2vec2", partial(speech, every=4), 3),
    "whisper": Row("transformers", "whisper", "whisper", speech, 1),
    "word2vec": Row("gensim", "word2vec", "word2vec", word2vec, 1),
}
