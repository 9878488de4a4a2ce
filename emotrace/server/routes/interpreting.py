"""Reading the present turn against history."""

from fastapi import APIRouter, Response
from pydantic import Field

from emotrace.models.tone import OnFirstUse
from emotrace.recall.interpret.reading import insufficient, interpret
from emotrace.schemas.requests import AffectBody, Body, Name, Text
from emotrace.server.access import Reader
from emotrace.server.answers import Answer, MemoryView
from emotrace.server.services import App, as_json
from emotrace.store.keys import subject_keys

router = APIRouter(tags=["recall"])
_tone_model = OnFirstUse()


class InterpretRequest(Body):
    subject: Name
    text: Text = Field(description="The present turn. It is not stored.")
    session: Name | None = Field(None, description="Its last turns give the matter, if the text names none.")


class Interpretation(Answer):
    reading: str | None
    affect: AffectBody | None
    confidence: float
    evidence: list[MemoryView]
    explanation: str


@router.post("/v1/interpret", response_model=Interpretation)
def post_interpret(app: App, caller: Reader, request: InterpretRequest) -> Response:
    """How the subject probably feels in saying this, and the past turns that show it."""
    if not caller.settings.emotional:
        return as_json(insufficient("this tenant's emotional space is off"))
    encoder = _tone_model.get()
    with app.indexes.open(subject_keys(caller.tenant, request.subject)) as index:
        return as_json(interpret(index, app.embedder, encoder, request.text, request.session))
