"""Writes api.md and settings.md from the code. A test fails while they are out of date.

Usage: python docs/make_reference.py
"""

import dataclasses
import inspect
import json
import re
from collections.abc import Iterator
from pathlib import Path

import seqwright
from seqwright.api.job import configure
from seqwright.shared.config.recipes import describe
from seqwright.shared.config.sections import Config
from seqwright.tasks import BUILT_IN, TASKS

NOTICE = "Generated from the code by `python docs/make_reference.py`."
FUNCTIONS = ("train", "load", "evaluate", "export", "check", "audit", "debias")
METHODS = ("predict", "stream", "predict_document", "metrics", "keras_model", "word_vectors")


def entry(name: str, thing: object) -> str:
    text = f"## {name}\n\n"
    if inspect.isfunction(thing):
        signature = inspect.signature(thing)
        bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
        signature = inspect.Signature([p for p in bare if p.name != "self"])
        text += f"```python\n{name}{signature}\n```\n\n"
    doc = re.sub(r"\n {8}", " ", inspect.getdoc(thing) or "")
    doc = re.sub(r"(?m)^ {4}(\w+): ", r"- `\1`: ", doc)
    doc = re.sub(r"(?m)^(Args|Returns|Raises|Attributes):$", r"**\1**\n", doc)
    return text + re.sub(r"(?m)^ {4}", "", doc) + "\n"


def api() -> Iterator[str]:
    yield f"# Python API\n\n{NOTICE} [Commands](commands.md#from-python) has an example.\n"
    yield from (entry(f"seqwright.{name}", getattr(seqwright, name)) for name in FUNCTIONS)
    yield entry("Run", seqwright.Run)
    yield from (entry(f"Run.{name}", getattr(seqwright.Run, name)) for name in METHODS)
    yield entry("Scores", seqwright.Scores)
    yield entry("UserError", seqwright.UserError)
    yield "## Fields of an answer\n\n| Task | Beside the input |\n| --- | --- |"
    for name in BUILT_IN:
        _, *fields = dataclasses.fields(TASKS[name].predictor.answer_type)
        yield f"| [`{name}`]({name}.md) | {', '.join(f'`{each.name}`' for each in fields)} |"


def settings() -> Iterator[str]:
    yield (
        f"# Settings\n\n{NOTICE} Give one as `--set KEY=VALUE`, with or without its section, or in "
        "a [recipe](commands.md#train). Those of the section `data` are options too. The values "
        "are those of the `default` recipe.\n"
    )
    common = {key: (value, text) for key, value, text in describe(Config())}
    yield "## All tasks\n\n| Setting | Meaning |\n| --- | --- |"
    yield from (f"| `{key}` | {text} |" for key, (_, text) in common.items())
    yield f"\nUnless a task says otherwise: {listed({k: v for k, (v, _) in common.items()})}."
    for name in BUILT_IN:
        rows = list(describe(configure(TASKS[name], None, None, {})))
        yield f"\n## {name}\n\n| Setting | Default | Meaning |\n| --- | --- | --- |"
        for key, value, text in rows:
            if key not in common:
                yield f"| `{key}` | {json.dumps(value)} | {text} |"
        changed = {k: value for k, value, _ in rows if k in common and value != common[k][0]}
        yield f"\nIt also sets {listed(changed)}."


def listed(values: dict[str, object]) -> str:
    pairs = ((key.partition(".")[2], x) for key, x in values.items() if x not in (None, ()))
    return ", ".join(f"`{name}={value}`" for name, value in pairs)


def pages() -> dict[Path, str]:
    return {
        Path(__file__).with_name(f"{page.__name__}.md"): "\n".join(page()) + "\n"
        for page in (api, settings)
    }


if __name__ == "__main__":
    for path, content in pages().items():
        path.write_text(content)
