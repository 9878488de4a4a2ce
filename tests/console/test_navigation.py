"""Finding one's way, and pages that keep up with the server."""

import re
import signal

import pytest
from playwright.sync_api import expect

from emotrace import Client
from tests.support.processes import Server, eventually
from tests.support.runs import call, failing, note, outcome, rescued_run, session, smooth_run, stuck_run, user

pytestmark = pytest.mark.xdist_group("browser")


def test_an_empty_console_says_how_to_connect_until_the_first_event(visit, tenant):
    page = visit.sign_in(tenant)
    lines = page.get_by_text(f"OTEL_EXPORTER_OTLP_ENDPOINT={tenant.server.url}")
    expect(lines).to_be_visible()
    tenant.send(smooth_run())
    visit.expect_sessions("smooth")
    expect(lines).to_be_hidden()


def test_filters_and_the_scroll_position_outlast_back_reload_and_the_breadcrumb(visit, tenant):
    failed = [event for n in range(30) for event in session(f"bad-{n}", *failing(), outcome("failure"))]
    tenant.send(failed + smooth_run() + rescued_run(), wait=True)
    page = visit.sign_in(tenant)
    page.get_by_label("Outcome").select_option("Success")
    page.get_by_label("Alert").select_option("Had an alert")
    visit.expect_sessions("rescued")
    page.get_by_label("Outcome").select_option("Failure")
    page.get_by_label("Find a name").fill("invoices")
    expect(page).to_have_url(re.compile("text=invoices"))
    row = page.locator(".fleet .name a").nth(20)
    # The search's answer may replace the row at any moment.
    eventually(lambda: row.evaluate("row => (row.scrollIntoView({block: 'center'}), row.isConnected)"))
    address, place = page.url, page.evaluate("scrollY")
    assert place > 300
    row.click()
    expect(visit.card("Steps")).to_be_visible()
    for move in (page.go_back, page.reload):
        move()
        expect(row).to_be_visible()
        eventually(lambda: page.evaluate("scrollY") == place)
    row.click()
    expect(visit.card("Steps")).to_be_visible()
    page.reload()
    page.locator(".crumbs").get_by_role("link", name="Fleet").click()
    expect(page).to_have_url(address)


def test_an_episode_that_resumes_is_followed_with_its_similar_arcs(visit, tenant):
    tenant.send(
        session("a", *failing(2), outcome("failure")) + session("b", *failing(2), outcome("failure")),
        wait=True,
    )
    visit.sign_in(tenant)
    visit.open("episode", subject="agent", session="a")
    expect(visit.card("Similar arcs")).to_contain_text("1.000")
    tenant.send([call(f"SELECT {n}", f"row {n}") | {"subject": "agent", "session": "a"} for n in range(5)])
    expect(visit.card("Steps")).to_contain_text("row 4")
    expect(visit.card("Similar arcs")).not_to_contain_text("1.000")


def test_a_server_that_hangs_is_not_called_live(visit, tmp_path):
    with Server(data=tmp_path, embedder="fast") as server:
        visit.page.goto(server.url)
        expect(visit.button("Live")).to_be_visible()
        server.signal(signal.SIGSTOP)
        expect(visit.button("Reconnecting")).to_be_visible(timeout=40_000)
        server.signal(signal.SIGCONT)
        expect(visit.button("Live")).to_be_visible()


def test_a_long_output_shows_its_last_line_and_opens_whole(visit, tenant):
    frames = "\n".join(f'  File "module_{n}.py", line {n}, in run' for n in range(60))
    failure = call(
        "python app.py", f"Traceback (most recent call last):\n{frames}\nKeyError: 'shelf'", ok=False
    )
    tenant.send(session("s", *[failure | {"time": "2026-03-01T12:00:00Z"}] * 4), wait=True)
    visit.sign_in(tenant)
    visit.open("episode", subject="agent", session="s")
    first = visit.card("Steps").locator("tbody tr").first
    expect(first).to_contain_text(re.compile("2026.*KeyError: 'shelf'", re.DOTALL))
    expect(visit.card("Alerts")).to_contain_text("KeyError: 'shelf'")
    expect(first).not_to_contain_text("module_30")
    first.get_by_role("button", name="Show all").click()
    tenant.send(note("Later") | {"subject": "agent", "session": "s"})
    expect(visit.card("Steps")).to_contain_text("Later")
    expect(first).to_contain_text("module_30")


def test_alerts_that_are_not_kept_are_counted(visit, tenant):
    def bout(n):
        return [
            *failing(6, f"t{n}"),
            *(call(f"SELECT {n}, {i}", f"row {n} {i}") for i in range(8)),
            user("Go on"),
        ]

    tenant.send(session("s", *(event for n in range(70) for event in bout(n))), wait=True)
    dropped = tenant.episode("agent", "s")["alerts_dropped"]
    visit.sign_in(tenant)
    visit.open("episode", subject="agent", session="s")
    expect(visit.card("Alerts")).to_contain_text(f"{dropped} more alerts were raised")


def test_erasing_a_fix_first_says_what_goes_with_it(visit, tenant):
    tenant.send(rescued_run(), wait=True)
    page = visit.sign_in(tenant)
    visit.open("subject", subject="agent", kind="fix")
    visit.card("Memories").locator("button.memory").click()
    visit.button("Erase memory").click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("1 episode.*the text of 7 steps"))


def test_a_memory_is_found_among_thousands_and_corrected(visit, start):
    with start(embedder="fast") as server, Client(server.url) as client:
        notes = [note(f"Entry {n}", time=1_700_000_000 + n) for n in range(3_200)]
        client.send(session("diary", note("The key is in the shed", time=1_600_000_000), *notes), wait=True)
        page = visit.page
        page.goto(f"{server.url}/#/subject?subject=agent")
        page.get_by_label("Find text").fill("shed")
        visit.card("Memories").get_by_role("button", name="shed").click()
        expect(page).to_have_url(re.compile("text=shed"))
        visit.button("Correct").click()
        page.get_by_role("dialog").get_by_role("textbox").fill("The key is behind the shed")
        visit.button("Save").click()
        expect(visit.card("Selected memory")).to_contain_text("behind the shed")
        assert client.recall("agent", "key shed", k=1)["hits"][0]["text"] == "The key is behind the shed"


def test_enter_opens_only_a_subject_that_exists(visit, tenant):
    tenant.send(stuck_run(subject="sql-agent"), wait=True)
    page = visit.sign_in(tenant)
    visit.open("subjects")
    box = page.get_by_label("Find a subject")
    box.fill("sqll")
    box.press("Enter")
    expect(page.get_by_text("No subject matches")).to_be_visible()
    box.fill("sql")
    box.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("sql-agent")


@pytest.mark.parametrize(("typed", "heading"), [("sqll", "Subjects"), ("sql", "sql-agent")])
def test_enter_goes_by_its_own_name_when_answers_are_slower_than_typing(visit, tenant, typed, heading):
    tenant.send(stuck_run(subject="sql-agent"), wait=True)
    page, held = visit.sign_in(tenant), []
    visit.open("subjects")
    expect(page.get_by_role("heading", name="1 subject")).to_be_visible()
    page.route(re.compile(r"/v1/subjects\?.*name="), lambda route: held.append(route))
    box = page.get_by_label("Find a subject")
    box.fill(typed)
    box.press("Enter")
    # Enter asks once, and the pause in typing once more.
    eventually(lambda: page.evaluate("true") and len(held) == 2)
    with page.expect_request_finished():
        held[0].continue_()
    page.wait_for_timeout(300)
    expect(page.get_by_role("heading", level=1)).to_have_text("Subjects")
    held[1].continue_()
    expect(page.get_by_text("No subject matches")).to_be_visible(visible=heading == "Subjects")
    expect(page.get_by_role("heading", level=1)).to_have_text(heading)


def test_weights_are_those_of_the_querys_context_and_each_signal_is_explained(visit, tenant):
    tenant.send(smooth_run(), wait=True)
    recalled = tenant.recall("agent", "airport", context={"domain": "work"})
    tenant.feedback(recalled["recall_id"], [recalled["hits"][0]["id"]], wait=True)
    visit.sign_in(tenant)
    visit.open("recall", subject="agent", query="airport", domain="travel")
    expect(visit.card("Weights").locator("option:checked")).to_have_text("travel")
    meanings = visit.card("Weights").locator(".meaning").all_inner_texts()
    assert len(meanings) == 12 and all(len(text) > 10 for text in meanings)


def test_the_apis_page_loads_nothing_from_another_host(visit, tenant):
    hosts = set()
    visit.page.route(
        "**/*", lambda route: route.continue_() if "127.0.0.1" in route.request.url else route.abort()
    )
    visit.page.on(
        "request", lambda request: hosts.add(request.url.split("/")[2]) if "://" in request.url[:8] else 0
    )
    visit.page.goto(f"{tenant.server.url}/docs")
    expect(visit.page.get_by_text("/v1/troubles").first).to_be_visible()
    assert hosts == {tenant.server.url.removeprefix("http://")}
