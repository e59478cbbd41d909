"""Our own route, which answers as `predict --json` does."""

import asyncio
from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Request, Response

from seqwright.server.bodies import json_response, read_predict_request
from seqwright.server.limits import Limits
from seqwright.server.models import Models
from seqwright.server.versions import Answering, Version
from seqwright.shared.contract import Answer
from seqwright.shared.runs.evaluation import as_record


def endpoint_routes(models: Models, limits: Limits) -> APIRouter:
    router = APIRouter()

    @router.post("/models/{name}/predict", include_in_schema=False)  # see `schema`
    async def predict(request: Request) -> Response:
        model = models[request.path_params["name"]]
        work, inputs, file_names = await accept(request, model.version, limits)
        records = as_records(work.version, await model.answer(work, inputs), file_names)
        return json_response(records, headers={"Model-Version": str(work.version.number)})

    return router


async def accept(
    request: Request, version: Version, limits: Limits
) -> tuple[Answering, list[object], list[str]]:
    """The work, the inputs and their files' names, once the request is within all limits."""
    inputs, settings, file_names = await read_predict_request(request, version.takes_files, limits)
    work = version.answering(settings)
    if version.takes_files:  # measuring a recording decodes it
        contents = [given if isinstance(given, bytes) else b"" for given in inputs]
        await asyncio.to_thread(limits.check_size, version.predictor, contents)
    else:
        limits.check_size(version.predictor, (x if isinstance(x, str) else "" for x in inputs))
    return work, inputs, file_names


def as_records(
    version: Version, answers: list[Answer], file_names: list[str]
) -> list[dict[str, Any]]:
    if file_names:
        answers = [replace(a, text=name) for a, name in zip(answers, file_names, strict=True)]
    return [as_record(version.run, answer) for answer in answers]
