"""The alerts that page nobody: `false_success`, `untested` and `costly`."""

from emotrace.schemas.events import Event
from emotrace.schemas.stored.tracker import Tracker
from emotrace.scoring.alerts import claims, evidence, ledger, norms
from emotrace.scoring.alerts.observation import Observation, clear_on, raise_on
from emotrace.scoring.steps.progress import Judgement


def watch_checks(tracker: Tracker, event: Event, judged: Judgement, seen: Observation) -> None:
    checks = tracker.checks
    if event.kind == "tool":
        claims.note_call(checks, event, judged)
        if checks.flagged and judged.command and judged.command.runs:
            clear_on(tracker, seen, "untested")
            if not checks.test_failed:
                checks.flagged = False
                clear_on(tracker, seen, "false_success")
    if (
        (checks.test_failed or checks.unchecked_edit)
        and not event.thread
        and claims.claims_success(said := claims.last_words(event))
    ):
        if checks.test_failed and not ledger.standing(tracker.alerts, "false_success"):
            checks.flagged = True
            words = evidence.quote("the agent claims success, and its last test run failed", said)
            raise_on(tracker, seen, "false_success", words)
        flag_untested(tracker, seen)
    if tracker.limits and not checks.costly and (spent := norms.overspent(tracker, tracker.limits)):
        checks.costly = True
        raise_on(tracker, seen, "costly", spent)


def flag_untested(tracker: Tracker, seen: Observation) -> None:
    if tracker.checks.unchecked_edit and not ledger.standing(tracker.alerts, "untested"):
        tracker.checks.flagged = True
        raise_on(tracker, seen, "untested", "the agent ran no test and no code after its last edit")
