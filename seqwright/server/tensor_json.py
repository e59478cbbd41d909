"""TensorFlow Serving's JSON for tensors, as its `util/json_tensor.cc` defines it.

In the row format, `instances` has an item for each row. In the columnar one, `inputs` has a whole
tensor for each name. Either may leave out the name if there is only one.
"""

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from starlette.exceptions import HTTPException

from seqwright.server.bodies import decode_base64

Arrays = dict[str, np.ndarray]
"""Strings are bytes, in arrays of objects."""

MAX_RANK = 8
_JSON_TYPES: Mapping[str, set[type]] = {"f": {int, float}, "i": {int}, "u": {int}, "b": {bool}}


def invalid(message: str) -> HTTPException:
    return HTTPException(400, message)


def read_tensors(fields: Mapping[str, Any], dtypes: Mapping[str, np.dtype]) -> Arrays:
    if "instances" in fields and "inputs" in fields:
        raise invalid("Give only one of 'inputs' and 'instances'.")
    if "instances" in fields:
        columns = _stacked(fields["instances"], list(dtypes))
    elif "inputs" not in fields:
        raise invalid("Missing 'inputs' or 'instances' key")
    elif _is_named(fields["inputs"]):
        columns = fields["inputs"]
    else:
        columns = {_only(list(dtypes), "inputs"): fields["inputs"]}
    if missing := [name for name in dtypes if name not in columns]:
        raise invalid(f"Missing named input: {missing[0]} in 'inputs' object.")
    return {name: _tensor(name, columns[name], dtype) for name, dtype in dtypes.items()}


def write_tensors(outputs: Arrays, as_rows: bool) -> dict[str, Any]:
    columns = {name: _nested_lists(array) for name, array in outputs.items()}
    first, *others = columns.values()
    if not as_rows:
        return {"outputs": columns if others else first}
    if len({array.shape[:1] for array in outputs.values()} - {()}) != 1:
        raise invalid("The outputs do not have one batch size. Use the columnar format.")
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return {"predictions": rows if others else first}


def _stacked(instances: object, names: list[str]) -> dict[str, Any]:
    if not isinstance(instances, list) or not instances:
        raise invalid("'instances' must be a list with values in it.")
    if not _is_named(instances[0]):
        return {_only(names, "instances"): instances}
    for index, instance in enumerate(instances):
        if not _is_named(instance) or instance.keys() != {*names}:
            raise invalid(f"Element {index} of 'instances' must have the keys {', '.join(names)}.")
    return {name: [instance[name] for instance in instances] for name in names}


def _only(names: list[str], key: str) -> str:
    if names[1:]:
        raise invalid(f"The signature has several inputs, which '{key}' must name: {names}.")
    return names[0]


def _is_base64(value: Any) -> bool:
    return isinstance(value, dict) and len(value) == 1 and isinstance(value.get("b64"), str)


def _is_named(value: object) -> bool:
    return isinstance(value, dict) and not _is_base64(value)


def _tensor(name: str, nested: Any, dtype: np.dtype) -> np.ndarray:
    shape, values = list[int](), [nested]
    while values and isinstance(values[0], list) and len(shape) < MAX_RANK:
        shape.append(len(values[0]))
        if not all(isinstance(each, list) and len(each) == shape[-1] for each in values):
            raise invalid(f"The lists of {name} differ in length or depth. Pad them.")
        values = [value for each in values for value in each]
    if dtype.kind == "O":
        values = [_string(name, value) for value in values]
    elif not {*map(type, values)} <= _JSON_TYPES[dtype.kind]:
        raise invalid(f"A value of {name} is not of expected type: {dtype}")
    try:
        with np.errstate(over="ignore"):
            return np.array(values, dtype).reshape(shape)
    except OverflowError as error:
        raise invalid(f"A value of {name} is not of expected type: {dtype}") from error


def _string(name: str, value: Any) -> bytes:
    if not (isinstance(value, str) or _is_base64(value)):
        raise invalid(f"The value {reprlib.repr(value)} of {name} is not of expected type: string")
    try:
        return value.encode() if isinstance(value, str) else decode_base64(value["b64"])
    except ValueError as error:
        raise invalid(f"A value of {name} is neither whole text nor valid base64.") from error


def _nested_lists(array: np.ndarray) -> Any:
    if array.dtype.kind == "O":
        texts = [value.decode(errors="replace") for value in array.flat]
        return np.array(texts, object).reshape(array.shape).tolist()
    if array.dtype == np.float32:  # by the shortest digits, or 0.2 would become 0.20000000298
        return array.astype(str).astype(float).tolist()
    return array.tolist()
