"""The registry of tasks. Importing it does not import TensorFlow."""

from seqwright.shared.contract import AnyTask
from seqwright.shared.errors import UserError
from seqwright.tasks.captions.task import Captions
from seqwright.tasks.dates.task import Dates
from seqwright.tasks.embeddings.task import Embeddings
from seqwright.tasks.lm.task import Lm
from seqwright.tasks.ner.task import Ner
from seqwright.tasks.sentiment.task import Sentiment
from seqwright.tasks.speech.task import Speech
from seqwright.tasks.translation.task import Translation

TASKS: dict[str, AnyTask] = {
    task.name: task
    for task in (
        Ner(),
        Sentiment(),
        Lm(),
        Dates(),
        Translation(),
        Speech(),
        Embeddings(),
        Captions(),
    )
}


def find_task(name: str) -> AnyTask:
    if name not in TASKS:
        raise UserError(f"There is no task {name!r}.", f"Choose one of: {', '.join(TASKS)}.")
    return TASKS[name]
