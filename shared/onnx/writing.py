"""Writing the files of an ONNX folder, in Optimum's layout."""

import json
import reprlib
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import onnx_ir as ir

from seqwright.shared.atomic import write_file
from seqwright.shared.contract import OnnxGraphs
from seqwright.shared.errors import UserError
from seqwright.shared.models.registry import Backbone
from seqwright.shared.onnx import inference
from seqwright.shared.onnx.tokenizer_json import tokenizer_files

REQUIREMENTS = ("numpy", "onnxruntime", "regex", "tokenizers")
MAX_FILE_BYTES = 2**31 - 2**26
"""Protocol Buffers hold 2 GB. Larger weights go into a file beside the graph."""

_PREDICT = """
import json, runpy, sys
model = runpy.run_path(sys.argv[1])["load"](sys.argv[2])
json.dump(model.predict(json.load(sys.stdin)), sys.stdout)
"""


def save_graph(model: ir.Model, path: Path) -> None:
    tensors = (value.const_value for value in model.graph.initializers.values())
    is_large = sum(tensor.nbytes for tensor in tensors if tensor is not None) > MAX_FILE_BYTES
    (beside := path.with_suffix(".onnx_data")).unlink(missing_ok=True)
    ir.save(model, path, external_data=beside.name if is_large else None)


def write_side_files(folder: Path, graphs: OnnxGraphs, backbone: Backbone) -> None:
    """All but the graphs: the tokenizer, the config, and the module that runs the folder."""
    tokenizer = backbone.tokenizer
    assert tokenizer
    rules = {
        "format": inference.FORMAT,
        # As many as keep a layer's activations in the CPU's cache.
        "batch_tokens": max(256, 2**27 // graphs.units**2),
        "special_ids": tokenizer.special_ids,
        "word_prefix": " " if tokenizer.kind == "byte-level" else "",
        **graphs.rules,
    }
    config = {
        **backbone.config,
        "model_type": backbone.model_type,
        "architectures": None,
        "pipeline_tag": graphs.pipeline,
        "problem_type": "multi_label_classification" if rules.get("multi_label") else None,
        "id2label": dict(enumerate(graphs.labels)),
        "label2id": {label: index for index, label in enumerate(graphs.labels)},
        "inference": rules,
    }
    write_file(folder / "config.json", json.dumps(config, indent=2) + "\n")
    for name, content in tokenizer_files(tokenizer, graphs.prompt).items():
        write_file(folder / name, json.dumps(content, ensure_ascii=False))
    shutil.copyfile(inference.__file__, folder / "inference.py")
    pins = (f"{name}=={version(name)}\n" for name in REQUIREMENTS)
    write_file(folder / "requirements.txt", "".join(pins))


def prove(folder: Path, expected: Sequence[Mapping[str, Any]], destination: Path) -> None:
    """Require that a fresh process, without Seqwright, gives the `expected` answers."""
    result = subprocess.run(
        [sys.executable, "-P", "-c", _PREDICT, inference.__file__, folder],
        input=json.dumps([answer["text"] for answer in expected]),
        capture_output=True,
        errors="replace",
    )
    if result.returncode:
        problem = f"fails in a fresh process: {result.stderr.strip().rpartition(chr(10))[2]}"
    elif difference := next(_differences(list(expected), json.loads(result.stdout)), ""):
        problem = f"gives other answers than the trained model: {difference}"
    else:
        return
    remedy = "Nothing was published. Please report this."
    raise UserError(f"The export {problem}.", remedy, destination)


def _differences(expected: Any, actual: Any, place: str = "answers") -> Iterator[str]:
    if isinstance(expected, dict) and expected.keys() == actual.keys():
        for key in expected:
            yield from _differences(expected[key], actual[key], f"{place}.{key}")
    elif isinstance(expected, list) and len(expected) == len(actual):
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            yield from _differences(*pair, f"{place}[{index}]")
    elif abs(expected - actual) > 2e-3 if isinstance(expected, float) else expected != actual:
        yield f"{place} is {reprlib.repr(actual)}, not {reprlib.repr(expected)}"
