"""The FastAPI application, put together from its routes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.utils import get_openapi
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from seqwright.api.review import Review
from seqwright.server.bodies import error_response, json_response
from seqwright.server.endpoint import endpoint_routes
from seqwright.server.guard import Guard
from seqwright.server.limits import Limits
from seqwright.server.metrics import Metrics
from seqwright.server.models import Models
from seqwright.server.playground import playground_routes
from seqwright.server.review import review_routes
from seqwright.server.schema import add_models
from seqwright.server.spreadsheets import spreadsheet_routes
from seqwright.server.streaming import streaming_routes
from seqwright.server.tf_serving import tf_serving_routes
from seqwright.shared.errors import UserError

POLL_SECONDS = 1


def create_app(
    models: Models, metrics: Metrics, limits: Limits, token: str, review: Review | None
) -> FastAPI:
    @asynccontextmanager
    async def watching(app: FastAPI) -> AsyncIterator[None]:
        watcher = asyncio.create_task(_watch(models))
        yield
        watcher.cancel()

    # FastAPI's own pages for the schema load their scripts from a CDN.
    app = FastAPI(openapi_url=None, redirect_slashes=False, lifespan=watching)
    app.add_middleware(Guard, token=token, limits=limits, metrics=metrics)
    for kind in (HTTPException, RequestValidationError, UserError, OSError):
        app.add_exception_handler(kind, _refuse)
    app.include_router(endpoint_routes(models, limits))
    app.include_router(streaming_routes(models, limits))
    app.include_router(tf_serving_routes(models, limits))
    app.include_router(playground_routes(models, limits, bool(token), bool(review)))
    app.include_router(spreadsheet_routes(models, limits))
    if review:
        app.include_router(review_routes(next(iter(models)), review))

    @app.get("/health", summary="Answers once every model is loaded. It needs no token.")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/metrics", summary="In Prometheus's text format.", response_class=Response)
    async def prometheus() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/openapi.json", include_in_schema=False)
    def schema() -> Response:
        document = get_openapi(title="Seqwright", version=version("seqwright"), routes=app.routes)
        return json_response(add_models(document, models, bool(token)))

    return app


async def _watch(models: Models) -> None:
    while True:
        await asyncio.sleep(POLL_SECONDS)
        for model in models.values():
            with suppress(OSError):  # files may come and go while they are listed
                await asyncio.to_thread(model.refresh)


async def _refuse(request: Request, error: Any) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        error = HTTPException(422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}.")
    elif isinstance(error, UserError | OSError):  # such as a full disk under the corrections
        reason = f"{error.strerror}." if isinstance(error, OSError) else error.cause
        error = HTTPException(503, f"The server cannot use one of its files: {reason}")
    return error_response(error)
