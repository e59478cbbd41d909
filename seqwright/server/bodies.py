"""Reading the bodies of requests, and writing JSON."""

import base64
import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from seqwright.server.limits import Limits
from seqwright.shared.contract import Refusal
from seqwright.shared.errors import quoted

_SHAPE = 'Send {"inputs": [...], "settings": {...}}.'
_NOT_A_FILE = 'it is not a file\'s content: upload the file, or send {"b64": "..."}'


class PredictRequest(NamedTuple):
    inputs: list[Any]
    """Texts or the contents of files, but never paths. What is neither gets refused later."""
    settings: Mapping[str, Any]
    file_names: list[str]
    """Of the inputs, if they were uploaded."""


def json_response(
    content: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    """In ASCII, which can also spell half of a character."""
    return Response(json.dumps(content), status, headers, "application/json")


def error_response(error: HTTPException) -> Response:
    """Every error has TensorFlow Serving's shape."""
    return json_response({"error": error.detail}, error.status_code, error.headers)


def parse_object(body: str | bytes, name: str = "The body") -> dict[str, Any]:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise HTTPException(422, f"{name} is not JSON: {error}.") from error
    if not isinstance(value, dict):
        raise HTTPException(422, f"{name} is not a JSON object.")
    return value


def decode_base64(text: str) -> bytes:
    """Padding and line breaks are optional. Raises `ValueError` on any other character."""
    letters = "".join(text.split()).rstrip("=")
    return base64.b64decode(letters + "=" * (-len(letters) % 4), validate=True)


async def read_predict_request(
    request: Request, takes_files: bool, limits: Limits
) -> PredictRequest:
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return await _read_uploads(request, takes_files, limits)
    fields = parse_object(await request.body())
    inputs, settings = fields.pop("inputs", None), fields.pop("settings", None)
    if fields:
        raise HTTPException(422, f"There is no field {quoted(next(iter(fields)))}. {_SHAPE}")
    if not isinstance(inputs, list) or not isinstance(settings, dict | None):
        raise HTTPException(422, f"inputs must be a list, and settings an object. {_SHAPE}")
    limits.check_count(len(inputs))
    return PredictRequest(
        list(map(_content, inputs)) if takes_files else inputs, settings or {}, []
    )


async def _read_uploads(request: Request, takes_files: bool, limits: Limits) -> PredictRequest:
    if not takes_files:
        raise HTTPException(422, f"This model takes texts, and no uploads. {_SHAPE}")
    async with request.form(max_files=limits.max_inputs + 1) as form:
        files = [value for _, value in form.multi_items() if isinstance(value, UploadFile)]
        fields = {name: value for name, value in form.multi_items() if isinstance(value, str)}
        if not files or fields.keys() - {"settings"}:
            raise HTTPException(422, "Send each file as `inputs`, and JSON as `settings`.")
        limits.check_count(len(files))
        settings = parse_object(fields.get("settings", "{}"), "settings")
        contents = [await file.read() or Refusal("", "the file is empty") for file in files]
        return PredictRequest(contents, settings, [file.filename or "" for file in files])


def _content(given: object) -> bytes | Refusal:
    """Base64: bare, in a data URL, or wrapped as for TensorFlow Serving."""
    text = given.get("b64") if isinstance(given, dict) else given
    try:
        if isinstance(text, str) and (data := decode_base64(re.sub("^data:[^,]*,", "", text))):
            return data
    except ValueError:
        pass
    return Refusal("", _NOT_A_FILE)
