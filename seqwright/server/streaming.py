"""The route that streams a language model's text, as server-sent events."""

import json
from collections.abc import AsyncIterator

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from starlette.exceptions import HTTPException

from seqwright.api.run import checked_input
from seqwright.server.endpoint import accept
from seqwright.server.limits import Limits
from seqwright.server.models import Models
from seqwright.shared.contract import Refusal


def streaming_routes(models: Models, limits: Limits) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.post("/models/{name}/stream")
    async def stream(name: str, request: Request) -> Response:
        model = models[name]
        if not model.version.predictor.streams:
            raise HTTPException(404, "Only a language model streams. Use /predict.")
        work, inputs, _ = await accept(request, model.version, limits)
        if len(inputs) != 1 or getattr(work.decoding, "samples", 1) != 1:
            raise HTTPException(422, "Send one input, for one sample.")
        if isinstance(text := checked_input(inputs[0], None), Refusal):
            raise HTTPException(422, f"This was refused: {text.error}.")
        pieces = work.version.run.predictor(work.config).stream(str(text))

        async def events() -> AsyncIterator[str]:
            """Each piece waits its turn among the other requests, and none is made for a client
            that has gone."""
            while piece := await model.batcher.run_one(lambda _: [next(pieces, "")], None):
                yield f"data: {json.dumps({'continuation': piece})}\n\n"
            yield "event: end\ndata: {}\n\n"

        headers = {"Model-Version": str(work.version.number), "X-Accel-Buffering": "no"}
        return StreamingResponse(events(), headers=headers, media_type="text/event-stream")

    return router
