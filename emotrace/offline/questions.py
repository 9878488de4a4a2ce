"""Reading queries whose right answers are known, for `evaluate`."""

from collections.abc import Iterator, Mapping, Set
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, ValidationError

from emotrace.formats.json_records import JsonRecords
from emotrace.formats.problems import Problem, Report
from emotrace.formats.sources import list_sources, open_source
from emotrace.schemas.requests import Name, RecallRequest

_SHAPE = 'a query is a JSON object with "subject", "query" and "relevant", a list of event ids'


class Question(RecallRequest):
    """A recall request, and the ids of the events that answer it. Other fields are the user's own."""

    model_config = ConfigDict(extra="ignore")

    relevant: Annotated[list[Name], BeforeValidator(lambda ids: ids if isinstance(ids, list) else [ids])]

    def options(self) -> dict[str, Any]:
        return self.model_dump(
            include={"kind", "session", "context", "affect", "where"}, exclude_defaults=True
        )


def read_questions(path: str, events: Mapping[str, Set[str]], report: Report) -> Iterator[Question]:
    """Those that can be scored, given the ids of each subject's events. The rest go to `report`."""
    for source in list_sources([path]):
        try:
            with open_source(source, report) as content:
                for record in JsonRecords(content.text(), source.name, report):
                    if question := _checked(record.value, record.place, events, report):
                        yield question
        except OSError as error:
            report(Problem(source.name, f"cannot be read: {error.strerror}"))


def _checked(value: object, place: str, events: Mapping[str, Set[str]], report: Report) -> Question | None:
    if not isinstance(value, dict):
        report(Problem(place, f"not a JSON object; {_SHAPE}"))
        return None
    try:
        question = Question.model_validate(
            {name: given for name, given in value.items() if given is not None}
        )
    except ValidationError as error:
        first = error.errors()[0]
        report(Problem(place, f'"{".".join(map(str, first["loc"]))}": {first["msg"].lower()}; {_SHAPE}'))
        return None
    unknown = sorted(set(question.relevant) - events.get(question.subject, set()))
    if not question.query.strip() and not question.options().keys() & {"session", "where"}:
        report(Problem(place, f'"query" is missing or empty; {_SHAPE}'))
    elif question.subject not in events:
        report(Problem(place, f'no event has the subject "{question.subject}"; spell it as the events do'))
    elif not question.relevant:
        report(Problem(place, '"relevant" is empty, so the query cannot be scored and is left out', False))
    else:
        if unknown:
            cause = f'no event of its subject has the id "{unknown[0]}", which counts as a miss'
            report(Problem(place, f"{cause}; give the events the ids that the queries name", False))
        return question
    return None
