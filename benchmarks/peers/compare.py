"""Seqwright against its peers, in turns on the same work. `make bench` runs this.

Usage: python benchmarks/peers/compare.py PEERS_PYTHON FOLDER [ROW]...

FOLDER keeps the taggers that are trained for the comparison. It exits with 1 if our quality is
worse than a peer's.
"""

import json
import statistics
import subprocess
import sys
import timeit
from pathlib import Path
from subprocess import PIPE
from typing import Any, NamedTuple

import numpy as np
from rows import ROWS, Row


class Result(NamedTuple):
    seconds: float
    peak: float
    outputs: Any


def matmul_peak(size: int = 2048) -> float:
    """Operations a second in NumPy's float32 matrix product, at its best."""
    matrix = np.ones((size, size), np.float32)
    return 2 * size**3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=10))


def take_turns(row: Row, peers_python: str, folder: Path) -> list[list[Result]]:
    """Both sides stay loaded, and one works while the other waits."""
    sides = []
    for python, script, name in (
        (sys.executable, "ours", row.ours),
        (peers_python, "theirs", row.theirs),
    ):
        command = [python, Path(__file__).with_name(f"{script}.py"), name, folder]
        with (folder / f"{script}.log").open("w") as log:
            sides.append(subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=log, text=True))
        if not sides[-1].stdout.readline():
            sys.exit(f"It failed to start; see {log.name}.")
    results: list[list[Result]] = [[], []]
    for _ in range(row.turns):
        for side, its_results in zip(sides, results, strict=True):
            print(file=side.stdin, flush=True)
            its_results.append(Result(*json.loads(side.stdout.readline())))
    for side in sides:
        side.communicate()
    return results


def compare(name: str, peers_python: str, folder: Path) -> bool:
    row = ROWS[name]
    folder.mkdir(parents=True, exist_ok=True)
    work = row.work(folder)
    (folder / "inputs.json").write_text(json.dumps(work.inputs))
    results = take_turns(row, peers_python, folder)

    ratios = [theirs.seconds / ours.seconds for ours, theirs in zip(*results, strict=True)]
    print(f"{name}: {statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})")
    peak, qualities = matmul_peak(), [work.quality(side[-1].outputs) for side in results]
    for who, side, quality in zip(("Seqwright", row.peer), results, qualities, strict=True):
        rate = work.size / statistics.median(result.seconds for result in side)
        share = f", {rate * work.flops / peak:.0%} of {peak / 1e9:.0f} GFLOPS" * bool(work.flops)
        figures = f"{rate:,.1f} {work.unit}{share}, {work.measure} {quality:.3f}"
        print(f"  {who:<13}{figures}, peak {side[-1].peak:.2f} GB", flush=True)
    loss = (qualities[1] - qualities[0]) * (-1 if work.tolerance < 0 else 1)
    if loss > abs(work.tolerance):
        print("  Our quality is worse, so the ratio does not count.")
    return loss <= abs(work.tolerance)


if __name__ == "__main__":
    python, base, *names = sys.argv[1:]
    if unknown := {*names} - {*ROWS}:
        sys.exit(f"There is no row {unknown.pop()}. Choose from: {' '.join(ROWS)}")
    held = [compare(name, python, Path(base, name).absolute()) for name in names or ROWS]
    sys.exit(not all(held))
