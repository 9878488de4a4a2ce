import json

import pytest
from playwright.sync_api import expect

from emotrace.cli.analyze import analyze
from emotrace.errors import EmotraceError
from tests.console.visits import MARKUP
from tests.support.processes import emotrace
from tests.support.runs import call, rescued_run, session, smooth_run, stuck_run, user


def saved(events, path):
    path.write_text("".join(f"{json.dumps(event)}\n" for event in events))
    return str(path)


@pytest.mark.xdist_group("browser")
def test_report_is_one_file_with_the_fleet_and_each_episode(visit, tmp_path):
    events = [event for n in range(1_000) for event in smooth_run(f"smooth-{n}")]
    events += rescued_run() + stuck_run() + session(MARKUP, user(MARKUP), *[call(MARKUP, MARKUP, False)] * 9)
    report, page, requests = tmp_path / "report.html", visit.page, []
    run = emotrace("analyze", saved(events, tmp_path / "runs.jsonl"), "--html", report)
    assert (run.returncode, run.stdout) == (0, "")
    assert "1,003 sessions" in run.stderr

    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    expect(page.locator(".fleet tbody tr")).to_have_count(25)
    visit.button("Next").click()
    expect(page.locator(".pager")).to_contain_text("26–50 of 1,003")
    page.get_by_role("button", name="Stuck").click()
    expect(page.locator(".fleet .name a")).to_have_count(3)
    counted = "3 of 1,003 sessions got stuck"
    expect(page.locator(".lede")).to_contain_text(counted)
    assert counted in emotrace("analyze", tmp_path / "runs.jsonl").stdout
    page.get_by_role("link", name=MARKUP).click()
    expect(visit.card("Steps")).to_contain_text(f"→ {MARKUP}")
    assert page.locator("img, #injected").count() == 0
    visit.card("Similar arcs").get_by_role("link").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("stuck")
    expect(page.locator(".readout")).to_contain_text("repeated failures")
    page.get_by_role("link", name="Troubles").click()
    page.get_by_role("link", name="no such table: invoices").click()
    expect(visit.card("Repair")).to_contain_text("billing_invoice")
    page.get_by_role("link", name="Cost").click()
    expect(visit.card("Subjects")).to_contain_text("agent")
    assert requests == [report.as_uri()]


def test_json_is_printed_beside_the_report(tmp_path, capfd):
    analyze([saved(stuck_run(), tmp_path / "runs.jsonl")], html=tmp_path / "report.html", as_json=True)
    assert json.loads(capfd.readouterr().out)["session"] == "stuck"
    assert (tmp_path / "report.html").read_text().endswith("</html>\n")


@pytest.mark.parametrize("name", ["runs.jsonl", "absent/report.html", "."])
def test_report_is_not_written_over_traces_or_where_it_cannot_be(tmp_path, name):
    runs = saved(stuck_run(), tmp_path / "runs.jsonl")
    with pytest.raises(EmotraceError, match="--html"):
        analyze([runs], html=tmp_path / name)
    assert "no such table" in (tmp_path / "runs.jsonl").read_text()


def test_a_file_that_cannot_be_read_leaves_the_report_as_it_was(tmp_path):
    (report := tmp_path / "report.html").write_text("<p>Yesterday")
    (tmp_path / "runs.jsonl").write_bytes(b"\x00\x01 no events")
    assert emotrace("analyze", tmp_path / "runs.jsonl", "--html", report).returncode != 0
    assert report.read_text() == "<p>Yesterday"
