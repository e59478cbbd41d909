"""Seqwright against its peers, in turns on the same work. `make bench` runs this.

Usage: python benchmarks/peers/compare.py PEERS_PYTHON FOLDER [ROW]...

FOLDER keeps the taggers that are trained for the comparison. It exits with 1 if our quality is
worse than a peer's.
"""

import functools
import json
import statistics
import subprocess
import sys
import timeit
from pathlib import Path
from subprocess import PIPE
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
from onnx.numpy_helper import from_array
from rows import ROWS, Row


class Result(NamedTuple):
    seconds: float
    peak: float
    outputs: Any


@functools.cache
def matmul_peak(size: int = 2048) -> float:
    """Operations a second in a float32 matrix product, by the faster of NumPy and ONNX Runtime."""
    matrix, kind = np.ones((size, size), np.float32), onnx.TensorProto.FLOAT
    x, y = (onnx.helper.make_tensor_value_info(name, kind, matrix.shape) for name in "xy")
    nodes, weights = [onnx.helper.make_node("MatMul", "xw", "y")], [from_array(matrix, "w")]
    graph, opset = (
        onnx.helper.make_graph(nodes, "peak", [x], [y], weights),
        [onnx.helper.make_opsetid("", 20)],
    )
    model = onnx.helper.make_model_gen_version(graph, opset_imports=opset)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    products = (lambda: session.run(None, {"x": matrix}), lambda: matrix @ matrix)
    return 2 * size**3 / min(min(timeit.repeat(each, number=1, repeat=20)) for each in products)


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
    if row.environment:
        peers_python = str(Path(peers_python).parents[2] / row.environment / "bin/python")
    results = take_turns(row, peers_python, folder)

    ratios = [theirs.seconds / ours.seconds for ours, theirs in zip(*results, strict=True)]
    print(f"{name}: {statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})")
    peak, qualities = matmul_peak(), [work.quality(side[-1].outputs) for side in results]
    for who, side, quality in zip(("Seqwright", row.peer), results, qualities, strict=True):
        rate = work.size / statistics.median(result.seconds for result in side)
        share = f", {rate * work.flops / peak:.0%} of {peak / 1e9:.0f} GFLOPS" * bool(work.flops)
        figures = f"{rate:,.1f} {work.unit}{share}, {work.measure} {quality:.3f}"
        print(f"  {who:<13}{figures}, peak {side[-1].peak:.2f} GB", flush=True)
    ours, theirs = (side[-1].outputs for side in results)
    if isinstance(ours, list):
        same = sum(one == other for one, other in zip(ours, theirs, strict=True))
        print(f"  {same:,} of {len(ours):,} answers are the same")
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
