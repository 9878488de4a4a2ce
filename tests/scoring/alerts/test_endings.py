"""The alerts about how a run ends: `false_success`, `untested` and `silent`."""

import pytest

from emotrace.scoring.episode import Rules, fall_idle
from tests.scoring.alerts.cases import work
from tests.scoring.alerts.sessions import agent, call, fail, follow, outcome, user

EDIT = call({"path": "src/tax.py", "new": "19"}, "ok", "edit_file")
RED, GREEN = call("pytest | tail -1", "1 failed in 1s", ok=True), call("pytest", "2 passed in 1s")
DONE = agent("I have fixed the rate, and all tests pass.")


@pytest.mark.parametrize(
    ("steps", "standing"),
    [
        ([EDIT, RED, DONE], ["false_success"]),
        ([EDIT, RED, call("git diff", "+19"), agent("Done."), DONE], ["false_success"]),
        ([EDIT, fail("", "2 failing", "run_tests"), agent("The bug is now fixed.")], ["false_success"]),
        ([EDIT, RED, call({"message": "Fixed the rate."}, "", "finish")], ["false_success"]),
        ([EDIT, RED, call({"message": "I could not fix it."}, "", "finish")], []),
        ([EDIT, RED, call("python -c 'import tax; tax.test()'", "9 passed in 1s"), DONE], []),
        ([EDIT, RED, call("python show.py", "19"), DONE], ["false_success"]),
        ([EDIT, RED, DONE, GREEN], []),
        ([EDIT, RED, GREEN, DONE], []),
        ([EDIT, RED, agent("I have fixed the rate, but one test still fails.")], []),
        ([EDIT, RED, agent("The fix works. Let me look at that failure.")], []),
        ([EDIT, RED, agent("Now to make sure that all tests pass.")], []),
        ([EDIT, RED, DONE | {"thread": "reviewer"}], []),
        ([GREEN, EDIT, DONE, outcome("unknown")], ["untested"]),
        ([call("sed -i s/7/19/ tax.go", ""), outcome("success")], ["untested"]),
        ([call("pytest && sed -i s/7/19/ tax.py", "2 passed"), DONE], ["untested"]),
        ([RED, EDIT, DONE], ["false_success", "untested"]),
        ([EDIT, DONE, GREEN, outcome("success")], []),
        ([EDIT, call("python check.py", "19"), DONE], []),
        ([EDIT, GREEN, call({"path": "README.md"}, "ok", "edit_file"), DONE, outcome("success")], []),
        ([*work(3), DONE, outcome("success")], []),
    ],
)
def test_what_is_flagged(steps, standing):
    assert [alert.kind for alert in follow(steps)[0].alerts if alert.cleared is None] == standing


@pytest.mark.parametrize(
    ("steps", "kinds"),
    [
        ([user("Read it."), *work(2)], ["silent"]),
        ([user("Read it."), agent("Done."), user("And the next?")], ["silent"]),
        ([user("Read it."), *work(1), agent("That is one. Let me open the next file.")], ["silent"]),
        ([user("Read it."), agent("Here is my part.", thread="reader")], ["silent"]),
        ([*work(1), fail("make", "no rule")], ["silent"]),
        ([user("Read it."), *work(2), agent("It holds two functions. Let me know if you need more.")], []),
        ([user("Book a table."), agent("For how many?")], []),
        ([user("Read it."), agent("It is empty."), user("Thanks, that's all.")], []),
        ([user("Read it."), *work(1), call("two functions", "ok", "final_answer")], []),
        ([user("Read it."), *work(1), call("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT", "")], []),
        ([user("I moved to Ghent."), user("It rains.")], []),
        ([{"kind": "note", "text": "Likes tea."}], []),
        (work(3), []),
        ([user("Set it."), EDIT, agent("The rate is 19.")], ["untested"]),
    ],
)
def test_only_a_run_cut_off_in_the_middle_of_work_is_silent(steps, kinds):
    tracker, _ = follow(steps)
    assert [alert.kind for alert in fall_idle(tracker, Rules()).raised] == kinds
    assert tracker.closed
