"""The registry of tasks. A task is imported when it is first looked up."""

import functools
import pkgutil
from collections.abc import Iterator, Mapping
from importlib.metadata import entry_points

from seqwright.shared.contract import AnyTask, Task
from seqwright.shared.errors import UserError

BUILT_IN = ("ner", "sentiment", "lm", "dates", "translation", "speech", "embeddings", "captions")
ENTRY_POINT = "seqwright.tasks"
"""The group in which other packages name their tasks. They cannot replace a built-in one."""


class _Registry(Mapping[str, AnyTask]):
    def __getitem__(self, name: str) -> AnyTask:
        if name in BUILT_IN:
            return pkgutil.resolve_name(f"seqwright.tasks.{name}.task:task")
        return _load_plugin(name, _plugins()[name])

    def __contains__(self, name: object) -> bool:
        return name in BUILT_IN or name in _plugins()

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*BUILT_IN, *_plugins()]))

    def __len__(self) -> int:
        return sum(1 for _ in self)


TASKS: Mapping[str, AnyTask] = _Registry()


def find_task(name: str) -> AnyTask:
    if name not in TASKS:
        raise UserError(f"There is no task {name!r}.", f"Choose one of: {', '.join(TASKS)}.")
    return TASKS[name]


def working_tasks() -> Iterator[AnyTask]:
    """All that can be imported. A broken package is an error only where its task is named."""
    for name in TASKS:
        try:
            yield TASKS[name]
        except UserError:
            continue


@functools.cache
def _plugins() -> dict[str, str]:
    return {point.name: point.value for point in entry_points(group=ENTRY_POINT)}


def _load_plugin(name: str, reference: str) -> AnyTask:
    remedy = "Repair or uninstall its package."
    try:
        task = pkgutil.resolve_name(reference)
    except Exception as error:  # importing runs the package's code
        raise UserError(f"The task {name!r} cannot be imported: {error!r}.", remedy) from error
    if not isinstance(task, Task) or task.name != name:
        raise UserError(f"{reference} is not a Task with the name {name!r}.", remedy)
    return task
