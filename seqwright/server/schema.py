"""The OpenAPI description of each model's route, from its task's own types."""

import dataclasses
from typing import Any
from urllib.parse import quote

from pydantic import TypeAdapter

from seqwright.server.models import Models
from seqwright.server.versions import Version
from seqwright.shared.contract import Refusal

Schema = dict[str, Any]

_ERROR = {"type": "object", "properties": {"error": {"type": "string"}}, "required": ["error"]}
_FILE = {
    "type": "object",
    "properties": {"b64": {"type": "string", "contentEncoding": "base64"}},
    "required": ["b64"],
}
_ERRORS = {
    "401": "The token is missing or wrong.",
    "413": "The request is past a limit.",
    "422": "The request or a setting is wrong.",
    "503": "The queue is full.",
}


def add_models(document: Schema, models: Models, has_token: bool) -> Schema:
    components = document.setdefault("components", {})
    schemas = components.setdefault("schemas", {})
    for name, model in models.items():
        operation = {"operationId": f"predict_{name}", **_operation(model.version, schemas)}
        document["paths"][f"/models/{quote(name)}/predict"] = {"post": operation}
    if has_token:
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
    return document


def settings_schema(version: Version) -> Schema:
    """With the export's own defaults, and the server's bounds."""
    decoding = version.config.decoding
    schema = type(decoding).model_json_schema()
    for name, value in decoding.model_dump(mode="json").items():
        schema["properties"][name]["default"] = value
        if bounds := version.predictor.request_bounds.get(name):
            schema["properties"][name] |= {"minimum": bounds[0], "maximum": max(bounds[1], value)}
    for name in version.predictor.owner_settings:
        del schema["properties"][name]
    return schema


def _operation(version: Version, schemas: Schema) -> Schema:
    def request(item: Schema) -> Schema:
        fields = {"inputs": {"type": "array", "items": item}, "settings": settings_schema(version)}
        return {"schema": {"type": "object", "properties": fields, "required": ["inputs"]}}

    def response(description: str, schema: Schema) -> Schema:
        return {"description": description, "content": {"application/json": {"schema": schema}}}

    bodies = {"application/json": request(_FILE if version.takes_files else {"type": "string"})}
    if version.takes_files:
        bodies["multipart/form-data"] = request({"type": "string", "format": "binary"})
    kinds = [_answer(kind, version, schemas) for kind in (version.predictor.answer_type, Refusal)]
    answers = {"type": "array", "items": {"anyOf": kinds}}
    return {
        "summary": version.run.task.summary,
        "requestBody": {"required": True, "content": bodies},
        "responses": {"200": response("An answer or an error for each input, in order.", answers)}
        | {status: response(text, _ERROR) for status, text in _ERRORS.items()},
    }


def _answer(kind: type, version: Version, schemas: Schema) -> Schema:
    """A reference to the type, which is added to `schemas` with its input under the task's name."""
    schema = TypeAdapter(kind).json_schema(ref_template="#/components/schemas/{model}")
    schemas |= schema.pop("$defs", {})
    input_name = version.predictor.input_name
    schema["properties"] = {input_name: {"type": "string"}} | {
        name: value for name, value in schema["properties"].items() if name != "text"
    }
    always = [field.name for field in dataclasses.fields(kind) if not field.metadata]
    schema["required"] = [input_name if name == "text" else name for name in always]
    is_shared = kind is Refusal and version.takes_files
    schema["title"] = title = f"File{kind.__name__}" if is_shared else kind.__name__
    schemas[title] = schema
    return {"$ref": f"#/components/schemas/{title}"}
