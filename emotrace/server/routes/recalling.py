"""Recall, feedback, and the weights that feedback moves."""

from collections.abc import Callable, Coroutine
from typing import Any

import msgspec
import orjson
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute

from emotrace.recall.descriptions import descriptions
from emotrace.schemas.requests import FeedbackRequest, RecallRequest
from emotrace.schemas.stored.items import ResetWeights
from emotrace.schemas.stored.learning import ContextWeights, Learned
from emotrace.scoring.learning.weights import describe
from emotrace.server import answers
from emotrace.server.access import Admin, Reader, Writer, admit
from emotrace.server.services import App, Wait, as_json
from emotrace.store.weights import POOLED, all_weights
from emotrace.streams.scopes import Scope

router = APIRouter(tags=["recall"])


class _RecallRoute(APIRoute):
    """A sound request skips FastAPI's injection of dependencies, and so a second trip to a thread."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        general = super().get_route_handler()

        async def handle(request: Request) -> Response:
            try:
                asked = RecallRequest.model_validate(orjson.loads(await request.body()))
            except ValueError:
                return await general(request)
            app = request.app.state.services
            return await run_in_threadpool(lambda: post_recall(app, admit(request, "read"), asked))

        return handle


def post_recall(app: App, caller: Reader, request: RecallRequest) -> Response:
    """The subject's best memories for a query, for a live session, or for both."""
    return Response(
        app.recalls.recall(caller.tenant, caller.settings, request), media_type="application/json"
    )


router.add_api_route(
    "/v1/recall",
    post_recall,
    methods=["POST"],
    response_model=answers.Recalled,
    route_class_override=_RecallRoute,
)


@router.post("/v1/feedback", response_model=answers.Done, responses=answers.or_pending(answers.Done))
async def post_feedback(app: App, caller: Writer, given: FeedbackRequest, wait: Wait = False) -> Response:
    """Say which memories were useful to a recall. Sent again, it credits only the new ones."""
    feedback = await run_in_threadpool(app.recalls.feedback, caller.tenant, caller.settings, given)
    await run_in_threadpool(app.send, "feedback", (caller.tenant,), feedback)
    return await app.answer({"accepted": 1}, wait, Scope(caller.tenant, [feedback.subject]))


@router.get("/v1/weights", response_model=answers.Weights)
def get_weights(app: App, caller: Reader) -> Response:
    """The default weights, the tenant's and each context's, and what each signal means."""
    stored, rule = all_weights(app.redis, caller.tenant), caller.settings.learning_rule
    pooled = stored.pop(POOLED, ContextWeights()).learned
    contexts = {
        key: msgspec.structs.asdict(own.context)
        | {"emotion": own.emotion}
        | describe(own.learned, pooled, rule)
        for key, own in stored.items()
    }
    default = describe(Learned(), None, rule)["weights"]
    weights = {"default": default, "tenant": describe(pooled, None, rule), "contexts": contexts}
    return as_json(weights | {"signals": descriptions()})


@router.delete("/v1/weights", response_model=answers.Done, responses=answers.or_pending(answers.Done))
async def delete_weights(app: App, caller: Admin, wait: Wait = True) -> Response:
    """Forget all that feedback has taught."""
    await run_in_threadpool(app.send, "feedback", (caller.tenant,), ResetWeights(caller.tenant))
    return await app.answer({"accepted": 1}, wait, Scope(caller.tenant))
