"""What is failing, what it cost, and whether the advice helps; and where alerts go."""

import re

import pytest
from playwright.sync_api import expect

from tests.console.visits import MARKUP
from tests.support.processes import Server
from tests.support.runs import call, outcome, rescued_run, session, smooth_run, stuck_run
from tests.support.tenants import Tenant
from tests.support.webhooks import webhook

pytestmark = pytest.mark.xdist_group("browser")

PLAN = {
    "kind": "agent",
    "text": "Install it",
    "model": "ours",
    "usage": {"input": 900_000, "output": 100_000},
}


def install(name, repaired=True):
    steps = [PLAN, call("pip install -e .", "error: externally-managed-environment", ok=False)]
    steps += [call("pip install -e . --break-system-packages", "Installed"), outcome("success")] * repaired
    return session(name, *(step | {"tool": "bash"} if "tool" in step else step for step in steps))


def press_by_keyboard(page, target):
    expect(target).to_be_visible()
    for _ in range(30):
        page.keyboard.press("Tab")
        if target.and_(page.locator(":focus")).count():
            return page.keyboard.press("Enter")
    return pytest.fail(f"Tab does not reach {target}")


@pytest.mark.parametrize("width", [1280, 360])
def test_the_stuck_run_and_the_costliest_trouble_with_its_fix_are_each_one_key_away(visit, tenant, width):
    tenant.send(stuck_run("live"), wait=True)
    tenant.send([event for n in range(200) for event in install(f"run-{n}")], wait=True)
    visit.page.set_viewport_size({"width": width, "height": 800})
    page = visit.sign_in(tenant)
    expect(page.locator(".fleet .name a").first).to_have_text("live")
    expect(page.locator(".overview")).to_contain_text("1 session needs attention")
    press_by_keyboard(page, page.get_by_role("link", name="externally-managed-environment"))
    expect(visit.card("Repair")).to_contain_text("add --break-system-packages")
    expect(visit.card("Sessions")).to_contain_text("1–25 of 200")
    assert not visit.overflows()
    page.go_back()
    press_by_keyboard(page, page.get_by_role("link", name="live", exact=True))
    expect(visit.card("Alerts")).to_contain_text("no such table: invoices")


def test_money_is_shown_only_once_the_model_has_a_price(visit, tenant):
    tenant.send([event for n in range(60) for event in install(f"run-{n}")] + stuck_run(), wait=True)
    page = visit.sign_in(tenant)
    visit.open("cost")
    expect(page.locator(".facts")).to_contain_text("No price known")
    visit.card("Models").get_by_role("row", name="ours").get_by_role("button").click()
    page.get_by_label("Input").fill("1")
    page.get_by_label("Output").fill("6")
    page.keyboard.press("Enter")
    expect(page.locator(".facts")).to_contain_text("$90.00 of $90.00")
    visit.open("troubles")
    expect(page.locator(".troubles tbody tr")).to_have_text(
        [re.compile(r"externally-managed.*\$90\.00"), re.compile("no such table.*no repair known")]
    )
    page.get_by_label("Mark").select_option("Happening now")
    expect(page.locator(".troubles .name a")).to_have_text(["Error: no such table: invoices"])
    visit.open("episode", subject="agent", session="run-0")
    expect(page.locator(".facts")).to_contain_text("$1.50 · 1M tokens")


def test_lessons_are_pinned_corrected_retired_and_written_and_the_briefing_follows(visit, tenant):
    tenant.send(install("a"), wait=True)
    tenant.send(install("b"), wait=True)
    page = visit.sign_in(tenant)
    page.get_by_role("link", name="Lessons", exact=True).click()
    lessons, briefing = visit.card("Lessons"), visit.card("Briefing")
    expect(lessons).to_contain_text("offered 1followed 1helped 1")
    visit.button("Pin").click()
    expect(visit.button("Unpin")).to_be_focused()
    visit.button("Correct").click()
    page.get_by_role("textbox", name="Repair", exact=True).fill("use the virtual environment")
    visit.button("Save").click()
    expect(briefing).to_contain_text("use the virtual environment")
    visit.button("Retire").click()
    expect(briefing).to_contain_text("It is empty")

    visit.button("Write a lesson").click()
    page.get_by_role("textbox", name="Error", exact=True).fill("disk is full")
    page.get_by_role("textbox", name="Repair", exact=True).fill(MARKUP)
    visit.button("Save").click()
    expect(lessons).to_contain_text(MARKUP)
    assert page.locator("img, #injected").count() == 0

    visit.button("Set the share").click()
    page.get_by_label("Percent").fill("50")
    page.keyboard.press("Enter")
    expect(visit.card("Does advice help?")).to_contain_text("50% of new sessions")
    tenant.send([event for n in range(30) for event in install(f"run-{n}")], wait=True)
    page.reload()
    expect(page.locator(".comparison")).to_contain_text("Failed calls1.001.00")


def test_advice_stays_with_its_time_after_the_run_ends(visit, tenant):
    tenant.send(rescued_run() + smooth_run(), wait=True)
    tenant.send(stuck_run(), wait=True)
    page = visit.sign_in(tenant)
    visit.open("episode", subject="agent", session="stuck")
    box = visit.card("Advice").locator("pre")
    box.focus()
    tenant.send(outcome("success") | {"subject": "agent", "session": "stuck"})
    expect(page.locator(".facts")).to_contain_text("Success")
    expect(box).to_be_focused()
    page.reload()
    expect(visit.card("Advice")).to_contain_text(re.compile(r"at step 2.*20\d\d.*billing_invoice"))


def test_a_route_is_added_tested_silenced_and_deleted(visit, tmp_path):
    settings = {"data": tmp_path, "embedder": "fast", "route_networks": "127.0.0.1"}
    with webhook(failures=1) as hook, Server(**settings) as server, Tenant(server) as tenant:
        page = visit.sign_in(tenant)
        page.get_by_role("link", name="Paging").click()
        visit.button("Add a route").click()
        page.get_by_label("Name").fill("on-call")
        page.get_by_label("Address").fill(hook.url)
        page.keyboard.press("Enter")
        for result in ("the receiver answered 500", "was delivered"):
            visit.button("Send a test").click()
            expect(visit.card("Routes")).to_contain_text(result)
        assert b"This is a test" in hook.calls[1][1]
        visit.button("Silence").click()
        visit.button("Save").click()
        expect(visit.card("Silences")).to_contain_text("All alerts in all subjects")
        visit.button("End").click()
        expect(visit.card("Silences")).to_contain_text("None.")
        visit.button("Delete").click()
        page.get_by_role("dialog").get_by_role("button", name="Delete").click()
        expect(visit.card("Routes")).to_contain_text("No alert calls anyone")
