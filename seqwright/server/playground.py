"""The playground's routes: a page for each model, the picture of an answer, and the report."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, HTMLResponse
from starlette.exceptions import HTTPException

from seqwright.server.bodies import json_response
from seqwright.server.endpoint import accept, as_records
from seqwright.server.limits import Limits
from seqwright.server.models import Models
from seqwright.server.schema import settings_schema
from seqwright.server.versions import Answering, Version
from seqwright.shared.contract import Refusal
from seqwright.shared.report.blocks import Section
from seqwright.shared.report.page import environment

PAGES = Path(__file__).with_name("pages")
TEMPLATES = environment(PAGES)
EXAMPLES_SHOWN = 4


def playground_routes(
    models: Models, limits: Limits, has_token: bool, has_review: bool
) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    def page(model: str = "") -> Response:
        """Links are relative, so that a proxy can put the server under any path."""
        served = models[model or next(iter(models))]
        version = served.version
        return HTMLResponse(
            TEMPLATES.get_template("playground.html").render(
                name=served.name,
                names=list(models),
                base=f"models/{quote(served.name)}",
                summary=version.run.task.summary,
                unit=version.predictor.size_unit,
                examples=[] if version.takes_files else _examples(version),
                example_file=Path(version.run.task.example_input).name,
                settings=settings_schema(version)["properties"],
                has_report=(version.run.report / "index.html").is_file(),
                has_review=has_review,
                has_token=has_token,
                streams=version.predictor.streams,
            )
        )

    @router.post("/models/{name}/explain")
    async def explain(name: str, request: Request) -> Response:
        model = models[name]
        work, inputs, file_names = await accept(request, model.version, limits)
        if len(inputs) != 1:
            raise HTTPException(422, "Send one input.")
        (answer,) = await model.answer(work, inputs)
        if isinstance(answer, Refusal):
            raise HTTPException(422, f"This was refused: {answer.error}.")
        html = await model.batcher.run_one(lambda _: [_picture(work, inputs[0], answer)], None)
        return json_response(
            {"html": html, "answers": as_records(work.version, [answer], file_names)}
        )

    @router.get("/models/{name}/example")
    def example(name: str) -> Response:
        return Response(models[name].version.example, media_type="application/octet-stream")

    @router.get("/models/{name}/report")
    def report(name: str) -> Response:
        if not (file := models[name].version.run.report / "index.html").is_file():
            raise HTTPException(404, "This model has no report, as it was given no test data.")
        return FileResponse(file)

    @router.get("/scripts/{name}.js")
    def script(name: str) -> Response:
        if name not in [file.stem for file in PAGES.glob("*.js")]:
            raise HTTPException(404)
        return FileResponse(PAGES / f"{name}.js", media_type="text/javascript")

    return router


def _examples(version: Version) -> list[str]:
    """From the test split, which the report quotes too. The task's own suits a model without."""
    own = version.predictor.example_inputs(version.run.split("test").sample(12))
    texts = [text for text in dict.fromkeys(own) if text.strip()]
    return [*texts, version.run.task.example_input][:EXAMPLES_SHOWN]


def _picture(work: Answering, given: object, answer: Any) -> str:
    run = work.version.run
    sections: list[Section] = list(run.task.explain(run.predictor(work.config), given, answer))
    return TEMPLATES.get_template("answer.html").render(sections=sections)
