"""The review page, and the routes that save and undo its decisions."""

import itertools
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse
from starlette.exceptions import HTTPException

from seqwright.api.review import Conflict, Item, Review
from seqwright.server.bodies import json_response
from seqwright.server.playground import TEMPLATES
from seqwright.shared.contract import Annotation


def review_routes(name: str, review: Review) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    def known(id: str) -> str:
        if id not in review.items:
            raise HTTPException(404, "This text is not in the review. Reload the page.")
        return id

    @router.get("/review")
    def page() -> Response:
        template = TEMPLATES.get_template("review.html")
        return HTMLResponse(template.render(name=name, review=review))

    @router.get("/review/next")
    def next_item(after: str = "", shown: str = "") -> Response:
        return _state(review, after, shown and known(shown))

    @router.put("/review/decisions/{id}")
    def decide(id: str, annotation: Annotation) -> Response:
        try:
            review.decide(known(id), annotation)
        except ValueError as reason:
            raise HTTPException(422, f"This was not saved: {reason}.") from reason
        except Conflict as error:
            cause = "This text was decided on in another tab, and that decision stands."
            raise HTTPException(409, cause) from error
        return _state(review, after=id)

    @router.delete("/review/decisions/{id}")
    def undo(id: str) -> Response:
        return _state(review, shown=id, marked=review.undo(known(id)))

    return router


def _state(
    review: Review, after: str = "", shown: str = "", marked: Annotation | None = None
) -> Response:
    """The item `shown`, or else the first undecided one `after` another; null past the last.

    It is `marked` as the model proposes, unless a decision was just taken back.
    """
    corrections, ids = review.decided(), list(review.items)
    decided = [id for id in corrections if id in review.items]
    later = ids[ids.index(after) + 1 :] if after in review.items else ids
    id = shown or next((id for id in later if id not in corrections), "")
    used = [label for each in corrections.values() for label in each.label_names]
    return json_response(
        {
            "total": len(ids),
            "decided": len(decided),
            "latest": decided[-1] if decided else None,
            "item": {"id": id, **_describe(review, review.items[id], used, marked)} if id else None,
        }
    )


def _describe(
    review: Review, item: Item, used_labels: list[str], marked: Annotation | None
) -> dict[str, Any]:
    proposed, original = marked or item.proposal.annotation, item.original or Annotation()
    own = [*proposed.label_names, *original.label_names]
    usual = [*review.labels, *used_labels]
    # The keys of a few labels stay put. Of many, the likeliest get the keys.
    is_stable = review.kind == "spans" or len(review.labels) <= 9
    labels = [*usual, *own] if is_stable else [*own, *item.proposal.ranking, *usual]
    edges = {edge for word in review.reviewer.words(item.text, review.vocabulary) for edge in word}
    edges |= {edge for each in (proposed, original) for x in each.spans or () for edge in x[:2]}
    return {
        "place": item.place,
        "confidence": None if marked else item.proposal.confidence,
        "proposed": proposed.model_dump(exclude_none=True),
        "original": item.original and original.model_dump(exclude_none=True),
        "labels": list(dict.fromkeys(labels)),
        # JavaScript counts UTF-16 units, so the page gets the text ready cut.
        "pieces": [
            {"start": start, "end": end, "text": item.text[start:end]}
            for start, end in itertools.pairwise(sorted({0, *edges, len(item.text)}))
        ],
    }
