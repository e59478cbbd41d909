"""Dynamic batching: what arrives while the model is busy goes through it together."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

MAX_BATCH = 64
"""Items in one call. A larger request takes turns with the others."""

Work = Callable[[list[Any]], Sequence[Any]]
"""From items to a result for each. Jobs share a batch if their `Work` compares equal."""


@dataclass
class Job:
    work: Work
    items: Sequence[Any]
    results: asyncio.Future[list[Any]]


class Batcher:
    """Runs one batch at a time, on a thread of its own. A lone request waits for no others."""

    def __init__(self, on_batch: Callable[[int], object]) -> None:
        self._waiting: list[Job] = []
        self._thread, self._on_batch = ThreadPoolExecutor(1, "model"), on_batch
        self._runner: asyncio.Task[None] | None = None

    async def run(self, work: Work, items: Sequence[Any]) -> list[Any]:
        """A result for each item or, if the work fails on it alone, the exception."""
        results = []
        for start in range(0, len(items), MAX_BATCH):
            future = asyncio.get_running_loop().create_future()
            self._waiting.append(Job(work, items[start : start + MAX_BATCH], future))
            if not self._runner or self._runner.done():
                self._runner = asyncio.create_task(self._run_waiting())
            results += await future
        return results

    async def run_one(self, work: Work, item: object) -> Any:
        (result,) = await self.run(work, [item])
        if isinstance(result, Exception):
            raise result
        return result

    async def _run_waiting(self) -> None:
        while jobs := self._next_batch():
            items = [item for job in jobs for item in job.items]
            self._on_batch(len(items))
            loop = asyncio.get_running_loop()
            results = iter(await loop.run_in_executor(self._thread, _isolated, jobs[0].work, items))
            for job in jobs:
                own = [next(results) for _ in job.items]
                if not job.results.cancelled():
                    job.results.set_result(own)

    def _next_batch(self) -> list[Job]:
        """The oldest job, and those that can join it."""
        batch, others, room = list[Job](), [], MAX_BATCH
        for job in self._waiting:
            if job.results.cancelled():
                continue
            if len(job.items) <= room and (not batch or job.work == batch[0].work):
                batch.append(job)
                room -= len(job.items)
            else:
                others.append(job)
        self._waiting = others
        return batch


def _isolated(work: Work, items: list[Any]) -> list[Any]:
    """Bisect a batch that fails, so that a bad item fails only itself."""
    try:
        return list(work(items))
    except Exception as error:
        if len(items) == 1:
            return [error]
    half = len(items) // 2
    return _isolated(work, items[:half]) + _isolated(work, items[half:])
