"""`export --format onnx`: converting a run, proving the folder, and judging int8."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from seqwright.api.job import Job
from seqwright.api.onnx_run import OnnxRun, write_record
from seqwright.api.run import Run
from seqwright.shared.atomic import staging_dir
from seqwright.shared.config.sections import Config
from seqwright.shared.console import aligned, say
from seqwright.shared.errors import UserError
from seqwright.shared.export.runtime import Export
from seqwright.shared.runs.evaluation import as_record
from seqwright.shared.runs.folder import EXPORT_TEST_EXAMPLES
from seqwright.shared.runs.teacher_cost import timed_predictions

TRIAL_EXAMPLES = 1500
"""Of each held-out split, the most that int8 is judged on."""
LONG_TEXT_CHARACTERS = 4000
"""Enough for several windows."""


class Trial(NamedTuple):
    predictions: Sequence[Any]
    megabytes: float
    per_second: float


def export_onnx(run: Run, config: Config, path: Path, int8: bool, max_loss: float) -> Path:
    """The folder appears whole, and only once it has passed its checks."""
    _require_convertible(run)
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise UserError("This already exists.", "Delete it, or choose another --to.", path)
    learner = run.learner(config)
    from seqwright.shared.onnx import conversion, quantization, writing

    say("Converting, and trying the folder in a fresh process.")
    graphs, target = learner.onnx_graphs(), path.resolve()
    with staging_dir(target.parent) as scratch:
        (draft := scratch / "onnx").mkdir()
        models = {
            name: conversion.convert(function, learner.model.weights)
            for name, function in graphs.functions.items()
        }
        for name, model in models.items():
            writing.save_graph(model, draft / f"{name}.onnx")
        assert run.spec.backbone
        writing.write_side_files(draft, graphs, run.spec.backbone)
        write_record(run, config, draft)

        reference = run.task.predictor(
            Export(learner.serving().signatures), config, run.spec.vocabulary
        )
        texts = reference.export_test_inputs(run.split("dev").sample(EXPORT_TEST_EXAMPLES))["text"]
        long_text = ("\n".join(texts) * LONG_TEXT_CHARACTERS)[:LONG_TEXT_CHARACTERS]
        answers = reference.predict([*texts, long_text])
        writing.prove(draft, [as_record(run, answer) for answer in answers], path)
        if int8:
            held_out = [
                e for name in ("dev", "test") for e in run.split(name).sample(TRIAL_EXAMPLES)
            ]
            examples = held_out or _sample_of_task(run, scratch)
            before = _try(draft, examples)
            quantization.quantize(models["model"])
            writing.save_graph(models["model"], draft / "model.onnx")
            _judge(run, held_out, before, _try(draft, examples), max_loss)
        draft.rename(target)
    return path


def _require_convertible(run: Run) -> None:
    if not run.task.onnx_predictor:
        cause = f"A {run.task.name} run has no ONNX export, as its graph needs TensorFlow's ops."
        raise UserError(cause, "Leave out --format for a SavedModel.", run.path)
    if not run.spec.backbone:
        cause = "This run was trained from scratch, and finds its words by TensorFlow's string ops."
        remedy = (
            f"`seqwright distill {run.path} --unlabelled FILE --out STUDENT` makes one that "
            "exports to ONNX, and so does training with --from auto."
        )
        raise UserError(cause, remedy, run.path)


def _sample_of_task(run: Run, scratch: Path) -> list[Any]:
    return list(Job.of(run.task.name, "sample", is_whole=True).check(scratch).splits["train"])


def _try(folder: Path, examples: Sequence[Any]) -> Trial:
    opened = OnnxRun(folder)
    predictions, per_second = timed_predictions(opened.predictor(), examples)
    return Trial(predictions, opened.export_bytes / 1e6, per_second)


def _judge(run: Run, held_out: Sequence[Any], before: Trial, after: Trial, max_loss: float) -> None:
    """Show the two side by side. Without labelled data, there is only their agreement."""
    scorer, trials, loss = run.task.scorer, (before, after), 0.0
    lines = [list(map(scorer.format_prediction, trial.predictions)) for trial in trials]
    agreement = sum(a == b for a, b in zip(*lines, strict=True)) / len(lines[0])
    rows = [[f"{len(lines[0]):,} {'held-out' if held_out else 'sample'} texts", "float32", "int8"]]
    if held_out:
        (name, exact), (_, rounded) = (
            next(iter(scorer.score(held_out, trial.predictions).items())) for trial in trials
        )
        rows.append([name, f"{exact.value:.2f}", f"{rounded.value:.2f}"])
        loss = exact.value - rounded.value
    rows.append(["same answers", "", f"{agreement:.1%}"])
    rows.append(["size, MB", *(f"{trial.megabytes:,.1f}" for trial in trials)])
    rows.append(["texts a second", *(f"{trial.per_second:,.0f}" for trial in trials)])
    say(aligned(rows))
    if loss > max_loss:
        cause = f"int8 loses {loss:.2f} points of {name}, and the limit is {max_loss:g}."
        raise UserError(cause, "Nothing was written. Leave out --int8, or raise --max-loss.")
