"""TensorFlow Serving's REST routes, as its `http_rest_api_handler.cc` defines them."""

import asyncio
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from fastapi import APIRouter, Request, Response
from google.protobuf.json_format import MessageToDict
from starlette.exceptions import HTTPException

from seqwright.server.bodies import json_response, parse_object
from seqwright.server.limits import Limits, check_bounds, too_large
from seqwright.server.models import Models, VersionState
from seqwright.server.tensor_json import Arrays, invalid, read_tensors, write_tensors
from seqwright.server.versions import Version

_MODEL = r"(?i)(?P<name>[^/:]+)(?:/versions/(?P<number>[0-9]{1,18})|/labels/(?P<label>[^/:]+))?"
_GET = re.compile(_MODEL + "(?P<metadata>/metadata)?")
_POST = re.compile(_MODEL + ":(?P<method>classify|regress|predict)")
MAX_OUTPUT_VALUES = 10_000_000
MAX_PADDING = 10
"""Outputs are padded to the longest text. Rows times its length may be this many requests' size."""


def tf_serving_routes(models: Models, limits: Limits) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/v1/models/{path:path}")
    async def describe(request: Request) -> Response:
        address = _parse(_GET, request)
        if not address["metadata"]:
            return json_response(_status(models, address))
        return json_response(_metadata(address["name"], _version(models, address)))

    @router.post("/v1/models/{path:path}")
    async def predict(request: Request) -> Response:
        address = _parse(_POST, request)
        version, body = _version(models, address), await request.body()
        if address["method"] != "predict":
            raise invalid("The model has no signature for this method. Use :predict.")
        if not version.signatures:
            raise invalid(
                f"An ONNX model has no signatures. Use /models/{address['name']}/predict."
            )
        import tensorflow as tf

        call, inputs, as_rows = await asyncio.to_thread(_accept, version, body, limits)
        try:
            outputs = await models[address["name"]].batcher.run_one(call, inputs)
        except tf.errors.OpError as error:
            raise invalid(_reason(error)) from error
        if (count := sum(array.size for array in outputs.values())) > MAX_OUTPUT_VALUES:
            raise HTTPException(413, f"The answer would have {count:,} values. Send fewer rows.")
        return await asyncio.to_thread(lambda: json_response(write_tensors(outputs, as_rows)))

    return router


@dataclass(frozen=True)
class SignatureCall:
    """The batcher's work of calling a signature, on the inputs of several requests."""

    version: Version
    name: str

    def __call__(self, requests: list[Arrays]) -> list[Arrays]:
        call, signature = self.version.run.export.call, self.version.signatures[self.name]
        if len(requests) == 1 or not _can_merge(signature):
            return [call(self.name, **inputs) for inputs in requests]
        (key,) = signature.inputs
        outputs = call(self.name, **{key: np.concatenate([inputs[key] for inputs in requests])})
        ends = np.cumsum([len(inputs[key]) for inputs in requests]).tolist()
        return [
            {name: array[start:end] for name, array in outputs.items()}
            for start, end in zip([0, *ends], ends, strict=False)
        ]


def _can_merge(signature: Any) -> bool:
    """Not if there are settings, or outputs that other requests' rows would pad."""
    import tensorflow as tf

    inputs, outputs = (
        [tf.TensorShape(info.tensor_shape) for info in side.values()]
        for side in (signature.inputs, signature.outputs)
    )
    has_fixed_rows = all(shape.rank and shape[1:].is_fully_defined() for shape in outputs)
    return [shape.rank for shape in inputs] == [1] and has_fixed_rows


def _parse(pattern: re.Pattern[str], request: Request) -> re.Match[str]:
    if not (address := pattern.fullmatch(request.path_params["path"])):
        raise invalid(f"Malformed request: {request.method} {request.scope['path']}")
    if address["label"]:
        raise invalid(f"Unrecognized servable version label: {address['label']}")
    return address


def _version(models: Models, address: re.Match[str]) -> Version:
    name, number = address["name"], address["number"]
    version = models[name].version if name in models else None
    if not version or (number and int(number) != version.number):
        wanted = f"Specific({name}, {int(number)})" if number else f"Latest({name})"
        raise HTTPException(404, f"Servable not found for request: {wanted}")
    return version


def _status(models: Models, address: re.Match[str]) -> dict[str, Any]:
    name, number = address["name"], address["number"]
    states = models[name].states if name in models else {}
    numbers = [n for n in sorted(states, reverse=True) if not number or n == int(number)]
    if not numbers:
        missing = f"version {int(number)}" if number else "any versions"
        raise HTTPException(404, f"Could not find {missing} of model {name}")
    return {"model_version_status": [_version_status(n, states[n]) for n in numbers]}


def _version_status(number: int, state: VersionState) -> dict[str, Any]:
    status = {"error_code": "UNKNOWN" if state.error else "OK", "error_message": state.error}
    return {"version": str(number), "state": state.state, "status": status}


def _metadata(name: str, version: Version) -> dict[str, Any]:
    signatures = {
        key: MessageToDict(
            signature, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
        for key, signature in version.signatures.items()
    }
    return {
        "model_spec": {"name": name, "signature_name": "", "version": str(version.number)},
        "metadata": {"signature_def": {"signature_def": signatures}},
    }


def _accept(version: Version, body: bytes, limits: Limits) -> tuple[SignatureCall, Arrays, bool]:
    """The call, its inputs, and whether they came in the row format."""
    import tensorflow as tf

    try:
        fields = parse_object(body)
    except HTTPException as error:
        raise invalid(f"JSON Parse error: {error.detail}") from error
    name = fields.get("signature_name", "")
    name = "serving_default" if name == "" else name
    if not isinstance(name, str) or name not in version.signatures:
        raise invalid(f'Serving signature name: "{name}" not found in signature def')
    if not (infos := version.signatures[name].inputs):
        raise invalid(f"Failed to get input map for signature: {name}")
    dtypes = {key: np.dtype(tf.as_dtype(info.dtype).as_numpy_dtype) for key, info in infos.items()}
    inputs = read_tensors(fields, dtypes)
    for key, array in inputs.items():
        shape = tf.TensorShape(infos[key].tensor_shape)
        if not shape.is_compatible_with(array.shape):
            raise invalid(f"{key} must have the shape {shape}, and not {array.shape}.")
        if shape.rank:
            _check_size(version, array, limits)
        else:  # a setting, given once or for each row
            limits.check_count(array.size)
    check_bounds(version.predictor, inputs)
    # `export.writing` gives a signature without inputs a twin that REST can call.
    twin = f"{name}_rows"
    call = SignatureCall(version, twin if twin in version.signatures else name)
    return call, inputs, "instances" in fields


def _check_size(version: Version, array: np.ndarray, limits: Limits) -> None:
    limits.check_count(len(array))
    if array.dtype.kind != "O":
        limits.check_size(version.predictor, array if array.ndim > 1 else ())
        return
    rows = [b" ".join(row) for row in array] if array.ndim > 1 else list(array)
    limits.check_size(version.predictor, rows)
    padded = len(rows) * max(map(len, rows), default=0)
    if not version.takes_files and padded > (limit := MAX_PADDING * limits.max_characters):
        raise too_large(f"{padded:,} characters once its rows are padded", limit, "characters")


def _reason(error: Any) -> str:
    """Without the trace of the graph's nodes, which names files of the machine that made it."""
    lines = [line.strip() for line in error.message.partition("[[")[0].splitlines()]
    return next((line for line in reversed(lines) if line), type(error).__name__)
