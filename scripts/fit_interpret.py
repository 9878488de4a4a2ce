"""Fit the models by which `POST /v1/interpret` judges, and cross-validate its answers.

    python -m scripts.fit_interpret [--write] [--toneless]

It reads the development scenarios, their variants, the plain scenarios and `implied_affect.tsv`. All are
model-written and model-labelled.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike
from rich.progress import track
from sklearn.linear_model import LogisticRegression  # type: ignore[import-untyped]

from benchmarks.interpret import Record, polarity, read_set, share
from emotrace.models.loading import load_embedder
from emotrace.models.tone import ToneEncoder
from emotrace.recall.interpret.reading import (
    LEAST_CHANCE,
    LEAST_TONELESS_CHANCE,
    Story,
    Tones,
    no_tones,
    present_turn,
    readings,
    stories,
)
from emotrace.scoring.interpret.interpretation import PastTurn, course_features, turn_features
from emotrace.scoring.interpret.logistic import Features, Model, Models, chance
from emotrace.scoring.interpret.story import alone, in_company
from scripts.interpret_cases import FOLDS, Case, Remembering, cases

FOLDER = Path(__file__).parent
CROWDED_WEIGHT, DERIVED_WEIGHT, IMPLIED_WEIGHT = 0.4, 0.5, 0.3
WEIGHTS = {"written": 1.0, "written, crossed": 0.15}
PENALTY = 2.0
# How freely each model may use the tone, as the length of a typical tone vector among standardised features.
TONE_REACH = {"felt": 5.0, "good": 5.0, "related": 3.0, "same": 8.0, "course": 2.0}


class Example(NamedTuple):
    # Of one row, or of several.
    features: Features
    labels: ArrayLike
    weight: float


def logistic(examples: Sequence[Example], tone_reach: float = 0.0, without: Sequence[str] = ()) -> Model:
    names = [name for name in examples[0].features if name not in ("tone", *without)]
    labels = np.hstack([each.labels for each in examples]).astype(float)
    weights = np.repeat([each.weight for each in examples], [np.size(each.labels) for each in examples])
    rows = np.column_stack([np.hstack([each.features[name] for each in examples]) for name in names])
    tones = (
        np.vstack([np.atleast_2d(each.features["tone"]) for each in examples]) if tone_reach else rows[:, :0]
    )
    known = ~np.isnan(labels)
    rows = np.hstack([rows, tones]).astype(float)[known]
    centre, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-3
    spread[len(names) :] *= np.sqrt(tones.shape[1]) / (tone_reach or 1)
    model = LogisticRegression(C=1 / PENALTY, max_iter=500)
    slopes = (model.fit((rows - centre) / spread, labels[known], weights[known]).coef_[0] / spread).round(3)
    tone = {"tone": slopes[len(names) :].tolist()} if tones.size else {}
    bias = round(float(model.intercept_[0] - slopes @ centre), 3)
    return {"bias": bias, **dict(zip(names, slopes.tolist(), strict=False)), **tone}


def weight_of(case: Case) -> float:
    return (CROWDED_WEIGHT if case.crowded else 1) * WEIGHTS.get(case.group, DERIVED_WEIGHT)


def on_the_matter(scenario: Record) -> dict[str, float]:
    """Where turns are not marked, the let-downs before a repair may be missing from its evidence."""
    marks, unknown = {}, scenario["type"] == "repaired"
    for event in scenario["events"]:
        unknown &= event["id"] not in scenario["evidence"]
        marks[event["id"]] = event.get("about", np.nan if unknown else event["id"] in scenario["evidence"])
    return marks


def signed_turns(scenario: Record) -> Iterator[tuple[str, int]]:
    """Where turns are not marked, the last piece of evidence has the sign of the answer."""
    for event in scenario["events"]:
        if event["kind"] != "agent" and "sign" in event:
            yield event["text"], event["sign"]
        elif scenario["expected"] and [event["id"]] == scenario["evidence"][-1:]:
            yield event["text"], 1 if scenario["expected"] == "positive" else -1


def fit_bearing(training: Sequence[Case]) -> tuple[Model, Model]:
    told = []
    for case in training:
        found = [found for found, _ in case.searches if found]
        if found and case.scenario["expected"]:
            marks = on_the_matter(case.scenario)
            labels = [marks.get(memory.id, 0) for memory in found[0].memories]
            told.append((found[0].compared, Example(alone(found[0].compared), labels, weight_of(case))))
    first = logistic([example for _, example in told])
    return first, logistic(
        [
            each._replace(features={**each.features, **in_company(compared, chance(each.features, first))})
            for compared, each in told
        ]
    )


def fit_feelings(
    signs: dict[str, int], implied: dict[str, int], turns: dict[str, PastTurn], toned: bool
) -> tuple[Model, Model]:
    """With the tone, the affect head is left out, so that these hold whatever the embedder."""
    unread = ("valence", "valence_size") if toned else ()
    felt, good = [], []
    for marked, weight in (signs, 1.0), (implied, IMPLIED_WEIGHT):
        if marked:
            features = turn_features([turns[text] for text in marked])
            felt.append(Example(features, [bool(sign) for sign in marked.values()], weight))
            good.append(Example(features, [sign > 0 if sign else np.nan for sign in marked.values()], weight))
    return logistic(felt, TONE_REACH["felt"], unread), logistic(
        good, TONE_REACH["good"], (*unread, "request")
    )


class Fitting:
    """The later models are fitted to what the earlier ones make of histories that they were not fitted to."""

    def __init__(
        self, every: list[Case], turns: dict[str, PastTurn], implied: dict[str, int], tones: Tones
    ) -> None:
        self.cases, self.turns, self.implied, self.tones = every, turns, implied, tones
        self.early = [self.fit_early(fold) for fold in range(FOLDS)]
        self.stories = [
            list(stories(case.searches, self.present(case), tones, case.latest, self.early[case.fold]))
            for case in every
        ]

    def present(self, case: Case) -> PastTurn:
        return self.turns[case.scenario["text"]]

    def fit_early(self, left_out: int | None) -> Models:
        training = [case for case in self.cases if case.fold != left_out]
        own = [case.scenario for case in training if case.group in ("written", "plain")]
        signs = {text: sign for each in own for text, sign in signed_turns(each)}
        return Models(
            *fit_bearing(training),
            *fit_feelings(signs, self.implied, self.turns, self.tones is not no_tones),
            {},
            {},
            {},
        )

    def fit(self, left_out: int | None) -> Models:
        related, same, course = [], [], []
        for case, told in zip(self.cases, self.stories, strict=True):
            if case.fold == left_out or not told or not told[0].signs:
                continue
            story, expected, weight = told[0], case.scenario["expected"], weight_of(case)
            example = Example(told[0].signs, bool(expected), weight)
            if expected and not _is_found(story, case.scenario):
                related.append(example._replace(labels=False))
            elif expected:
                related.append(example)
                same.append(example)
                features = course_features(self.present(case), story.turns, story.felt, self.early[case.fold])
                course.append(Example(features, expected == "positive", weight))
            else:
                (same if case.scenario["type"] == "look_alike" else related).append(example)
        return msgspec.structs.replace(
            self.fit_early(None) if left_out is None else self.early[left_out],
            related=logistic(related, TONE_REACH["related"]),
            same=logistic(same, TONE_REACH["same"]),
            course=logistic(course, TONE_REACH["course"]),
        )

    def cross_validated(self) -> list[list[tuple[float, str]]]:
        """For each case, the chance and the polarity of each reading that it might give."""
        folds = [self.fit(fold) for fold in range(FOLDS)]
        return [
            [
                (each.chance, polarity(each.judged.affect[0]))
                for each in readings(told, self.present(case), folds[case.fold])
            ]
            for case, told in zip(self.cases, self.stories, strict=True)
        ]


def _is_found(story: Story, scenario: Record) -> bool:
    pairs = zip(story.memories, story.turns, strict=True)
    return any(memory.id in scenario["evidence"] and turn.relevance > 0.4 for memory, turn in pairs)


def print_shares(every: Sequence[Case], offers: Sequence[list[tuple[float, str]]], least: float) -> None:
    marks: dict[tuple[str, bool], list[bool]] = defaultdict(list)
    for case, offered in zip(every, offers, strict=True):
        given = next((sign for likelihood, sign in offered if likelihood >= least), None)
        marks[f"{case.group}, right", case.crowded].append(given == case.scenario["expected"])
        if case.scenario["expected"] is None and case.group in ("written", "plain"):
            marks[f"{case.group}, read with no evidence", case.crowded].append(given is not None)
    print(f"{f'At a chance of {least}':36}{'by itself':18}among other stories")
    for row in sorted({row for row, _ in marks}):
        print(f"{row:36}{share(marks[row, False]):18}{share(marks[row, True])}")


def fit_and_report() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--least", type=float, nargs="+", help="thresholds to report")
    parser.add_argument("--toneless", action="store_true", help="fit the models that do without the tone")
    parser.add_argument("--write", action="store_true", help="replace the weights with a fit to all cases")
    given = parser.parse_args()
    embedder = load_embedder("minilm")
    embedder.embed = Remembering(embedder.embed)  # type: ignore[method-assign]
    tones = no_tones if given.toneless else Remembering(ToneEncoder().encode)
    every = list(track(cases(read_set("development"), embedder), "Searching", transient=True))
    # The affect head was fitted to these, so they would flatter it in the models that read it.
    implied = {} if given.toneless else read_implied()
    texts = {text for case in every for text, _ in signed_turns(case.scenario)}
    texts |= {*implied, *(case.scenario["text"] for case in every)}
    turns = {text: present_turn(embedder, tones, text) for text in track(texts, "Reading", transient=True)}
    fitting = Fitting(every, turns, implied, tones)
    offers = fitting.cross_validated()
    for least in given.least or [LEAST_TONELESS_CHANCE if given.toneless else LEAST_CHANCE]:
        print_shares(every, offers, least)
    if given.write:
        models = msgspec.structs.asdict(fitting.fit(None))
        lines = (f'"{name}": {msgspec.json.encode(model).decode()}' for name, model in models.items())
        name = "interpret_weights_toneless.json" if given.toneless else "interpret_weights.json"
        (FOLDER.parent / "scoring" / "interpret" / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def read_implied() -> dict[str, int]:
    lines = (line.split("\t") for line in (FOLDER / "implied_affect.tsv").read_text("utf-8").splitlines())
    return {text: int(np.sign(float(valence))) for valence, text in lines}


if __name__ == "__main__":
    fit_and_report()
