"""A review: the texts to look at, in order, and the decisions that have been made on them."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from rich.progress import track

from seqwright.api.audit import FIELDS as AUDIT_FIELDS
from seqwright.api.inputs import Entry, Inputs
from seqwright.api.predict import answer_entries
from seqwright.api.run import Run
from seqwright.shared.console import console, say
from seqwright.shared.contract import Annotation, Proposal, Refusal
from seqwright.shared.data.corrections import (
    Correction,
    corrected_examples,
    editing,
    read_corrections,
)
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.split_names import SPLITS
from seqwright.shared.data.splitting import fingerprint
from seqwright.shared.data.table_writing import unescaped
from seqwright.shared.errors import Origin, UserError
from seqwright.shared.models.checkpoint import HUB
from seqwright.tasks import working_tasks


@dataclass(frozen=True)
class Item:
    text: str
    place: str
    proposal: Proposal
    original: Annotation | None = None
    """What the data says, if `audit` doubts that."""


class Conflict(Exception):
    """The text was decided on since the page showed it."""


def item_id(text: str) -> str:
    """As training matches a correction to its row, and so the same after a restart."""
    return f"{fingerprint(text):016x}"


class Review:
    """The file of corrections is the only state, so any number of pages and servers agree."""

    def __init__(self, run: Run, inputs: Inputs, labels_file: Path) -> None:
        if not run.task.reviewer:
            names = " and ".join(task.name for task in working_tasks() if task.reviewer)
            raise UserError(f"The task {run.task.name} has no review.", f"{names} have one.")
        if not run.has_data:
            cause = "An ONNX folder cannot be trained on corrections."
            raise UserError(cause, "Review with the run that it was exported from.", run.path)
        self.reviewer, self.vocabulary = run.task.reviewer, run.spec.vocabulary
        self.kind, self.labels_file = self.reviewer.kind(self.vocabulary), labels_file
        self.labels = run.task.builder.labels(self.vocabulary)
        self.command = shlex.join(_train_command(run, labels_file))
        with editing(labels_file) as earlier:  # so that an unfit file or folder is told now
            if earlier:
                list(corrected_examples(labels_file, self.reviewer, Findings()))
        is_audit = any({*AUDIT_FIELDS} <= {*table.names} for table in inputs.tables)
        self.items: dict[str, Item] = {}
        for item in self._suspects(inputs) if is_audit else self._least_sure(run, inputs):
            self.items.setdefault(item_id(item.text), item)
        if not self.items:
            raise UserError("It has no text to review.", "", Origin(str(inputs.source)))

    def decided(self) -> dict[str, Correction]:
        """By id, from the oldest to the latest."""
        lines = read_corrections(self.labels_file) if self.labels_file.exists() else ()
        return {item_id(each.text): each for _, each in lines}

    def decide(self, id: str, annotation: Annotation) -> None:
        """Raises `ValueError` if the annotation does not fit, and `Conflict`."""
        text = self.items[id].text
        self.reviewer.example(text, annotation, Origin(""))
        if isinstance(annotation.label, tuple) != (self.kind == "labels"):
            raise ValueError("only a model of several labels per text takes a list of them")
        with editing(self.labels_file) as corrections:
            if any(item_id(each.text) == id for each in corrections):
                raise Conflict
            corrections.append(Correction.of(text, annotation))

    def undo(self, id: str) -> Annotation | None:
        """Returns the decision that was taken back, if there was one."""
        with editing(self.labels_file) as corrections:
            undone = [each for each in corrections if item_id(each.text) == id]
            corrections[:] = [each for each in corrections if each not in undone]
        return Annotation(label=undone[-1].label, spans=undone[-1].spans) if undone else None

    def _least_sure(self, run: Run, inputs: Inputs) -> list[Item]:
        entries = list(inputs.entries)
        say(f"Predicting {len(entries):,} texts, to find the least sure.")
        pairs = answer_entries(run, replace(inputs, entries=entries), run.configured({}))
        quiet = not console.is_terminal
        items = [
            Item(answer.text, entry.row.origin.brief, self.reviewer.propose(answer))
            for entry, answer in track(
                pairs, "Predicting", len(entries), console=console, transient=True, disable=quiet
            )
            if answer.text.strip() and not isinstance(answer, Refusal)
        ]
        return sorted(items, key=lambda item: item.proposal.confidence)

    def _suspects(self, inputs: Inputs) -> Iterator[Item]:
        for entry in inputs.entries:
            if isinstance(entry.input, Refusal):
                raise UserError(entry.input.error, "", entry.row.origin)
            if entry.input.strip():
                yield self._suspect(entry)

    def _suspect(self, entry: Entry) -> Item:
        assert entry.table
        fields = entry.table.fields(entry.row)
        text, label, suggested, score, origin = (unescaped(str(fields[n])) for n in AUDIT_FIELDS)
        try:
            original, proposed = (
                self.reviewer.parse(text, written, self.vocabulary)
                for written in (label, suggested)
            )
            proposal = Proposal(proposed, float(score.replace(",", ".")))
        except ValueError as reason:
            cause = f"This is not a row as `audit` writes it: {reason}."
            raise UserError(cause, "Write the file again.", entry.row.origin) from reason
        return Item(text, Path(origin).name, proposal, original)


def _train_command(run: Run, labels_file: Path) -> list[str]:
    """Train as before, with the corrections. If that cannot be spelt, train on from the run."""
    words, start = ["seqwright", "train", run.task.name], run.manifest.start or ""
    for name, value in run.config.decoding.model_dump(exclude_defaults=True).items():
        words += ["--set", f"{name}={value}"]
    data = _data_options(run, labels_file)
    if not data or (start and not start.startswith(HUB)):
        return [*words, "--from", str(run.path), "--data", str(labels_file)]
    words += [*data, "--data", str(labels_file)]
    for name, value in run.config.data.model_dump(exclude_defaults=True).items():
        for each in value if isinstance(value, tuple) else [value]:
            words += [f"--{name.replace('_', '-')}", str(each)]
    return [*words, "--from", start.partition("@")[0]] if start else words


def _data_options(run: Run, labels_file: Path) -> list[str]:
    """The run names its sources without their folders, and each example has its file's path."""
    sources = [name for name in run.manifest.source.split(" + ") if name != labels_file.name]
    if len(sources) == 1 and sources[0] in run.task.reader.named_sets:
        return ["--data", *sources]
    splits = defaultdict(set)
    for name in SPLITS:
        for example in run.split(name):
            splits[example.origin.file.partition(", sheet ")[0]].add(name)
    files = [Path(file) for file in splits]
    if not ({*sources} <= {file.name for file in files} and all(map(Path.is_file, files))):
        return []
    return [
        word
        for file, (first, *others) in zip(files, splits.values(), strict=True)
        if file.resolve() != labels_file.resolve()
        for word in ("--data" if others or first == "train" else f"--{first}", str(file))
    ]
