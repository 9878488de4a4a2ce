import re

import pytest
from playwright.sync_api import expect

from emotrace.store.tenants import create_key
from tests.console.visits import MARKUP
from tests.support.runs import (
    GOAL,
    call,
    failing,
    note,
    outcome,
    rescued_run,
    session,
    smooth_run,
    stuck_run,
    user,
)

pytestmark = pytest.mark.xdist_group("browser")

DIARY = session(
    "diary",
    note("I love my new job at the bakery", emotion="happy", time="2026-03-01T09:00:00Z"),
    note("The bus to town was late again", emotion="calm", time="2026-03-05T09:00:00Z"),
    note("I hate my new job at the bakery", emotion="furious", time="2026-03-09T09:00:00Z"),
    subject="maya",
)


def test_fleet_follows_events_and_an_outage_and_filters(visit, tenant):
    page = visit.sign_in(tenant)
    expect(page.get_by_text("No sessions yet")).to_be_visible()
    tenant.send(smooth_run() + stuck_run(), wait=True)
    visit.expect_sessions("stuck", "smooth")

    page.get_by_role("button", name="Confident").click()
    visit.expect_sessions("smooth")
    page.reload()
    visit.expect_sessions("smooth")
    page.get_by_label("Running only").check()
    expect(page.get_by_text("No sessions match")).to_be_visible()

    page.context.set_offline(True)
    expect(visit.button("Reconnecting")).to_be_visible()
    page.get_by_role("link", name="Subjects").click()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    page.context.set_offline(False)
    visit.button("Try again").click()
    expect(page.get_by_role("link", name="agent")).to_be_visible()


def test_episode_is_reached_and_read_by_keyboard_and_follows_its_session(visit, tenant):
    tenant.send(rescued_run() + smooth_run(), wait=True)
    tenant.send(stuck_run(), wait=True)
    page = visit.sign_in(tenant)
    for target in (page.get_by_role("link", name="stuck", exact=True), page.get_by_role("slider")):
        expect(target).to_be_visible()
        for _ in range(30):
            page.keyboard.press("Tab")
            if target.and_(page.locator(":focus")).count():
                break
        expect(target).to_be_focused()
        page.keyboard.press("Enter")

    expect(page.locator(".readout")).to_contain_text(re.compile("Step 6 · sqlFrustrated.*repeated failures"))
    expect(visit.card("Alerts")).to_contain_text("no such table: invoices")
    expect(visit.card("Advice")).to_contain_text("billing_invoice")
    similar = [each["session"] for each in tenant.episodes("agent", like="stuck")["episodes"]]
    expect(visit.card("Similar arcs").get_by_role("link")).to_have_text(similar)
    page.keyboard.press("Home")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuetext", "Step 2, uncertain")

    tenant.send(outcome("failure") | {"subject": "agent", "session": "stuck"})
    expect(page.locator(".facts")).to_contain_text("Failure")
    expect(page.get_by_role("slider")).to_be_focused()
    page.reload()
    expect(page.locator(".readout")).to_contain_text("Step 2")


def test_long_episode_is_drawn_with_few_elements_and_every_step_can_be_reached(visit, tenant):
    steps = [call(f"SELECT {n}", f"row {n}") for n in range(3_000)]
    tenant.send(session("long", *steps[:2_000], *failing(), *steps[2_000:]), wait=True)
    page = visit.sign_in(tenant)
    visit.open("episode", subject="agent", session="long")
    expect(page.locator(".readout")).to_contain_text("row 2999")
    visit.card("Alerts").get_by_role("button").first.click()
    expect(page.locator(".steps [aria-current]")).to_contain_text("Stuck alert")
    assert page.locator(".plot .frustrated").count() > 0
    assert page.locator("main *").count() < 2_000


def test_recall_shows_parts_that_add_up_and_feedback_moves_the_contexts_weights(visit, tenant):
    tenant.send(DIARY, wait=True)
    for _ in range(4):
        recalled = tenant.recall("maya", "my job", context={"domain": "work"})
        tenant.feedback(recalled["recall_id"], [recalled["hits"][-1]["id"]], wait=True)
    page = visit.sign_in(tenant)
    page.get_by_role("link", name="Recall", exact=True).click()
    page.get_by_text("Filters and context").click()
    page.get_by_label("Domain").fill("work")
    page.get_by_label("Query").fill("my job")
    page.keyboard.press("Enter")

    hits = page.locator(".hits > li")
    expect(hits).to_have_count(3)
    parts = [float(text.replace("−", "-")) for text in hits.first.locator("td.adds").all_text_contents()]
    assert sum(parts) == pytest.approx(float(hits.first.get_by_title("Score").inner_text()), abs=0.005)
    hits.last.get_by_label("Useful").check()
    visit.button("Send feedback").click()
    weights = visit.card("Weights")
    expect(weights).to_contain_text("5 observations")
    expect(weights.locator("option:checked")).to_have_text("work")
    expect(weights.locator("td.change").first).to_have_text(re.compile(r"[+−]\d"))

    page.get_by_label("Since").fill("2026-03-07")
    page.get_by_label("Strategy").select_option("Semantic")
    visit.button("Recall").click()
    expect(hits.locator("p.memory")).to_have_text([DIARY[2]["text"]])
    expect(hits.locator("td.name span")).to_have_text(["semantic"])


def test_subject_shows_mood_links_and_contradictions_and_erases_only_when_confirmed(visit, tenant):
    tenant.send(DIARY, wait=True)
    page = visit.sign_in(tenant)
    visit.open("subject", subject="maya")
    expect(visit.card("Mood over time").get_by_role("img")).to_have_count(3)
    expect(visit.card("Contradictions")).to_contain_text(re.compile("I love.*I hate"))
    page.locator(".dot", has_text="I hate").click()
    expect(visit.card("Selected memory").locator(".links")).to_contain_text("I love")

    visit.button("Erase memory").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 note")
    page.keyboard.press("Escape")
    assert tenant.subject("maya")["memories"] == 3
    visit.button("Erase memory").click()
    visit.button("Erase").click()
    expect(page.locator(".memories tbody tr")).to_have_count(2)
    expect(page.locator("main")).not_to_contain_text("I hate")

    visit.button("Erase subject").click()
    expect(visit.button("Erase")).to_be_disabled()
    page.keyboard.type("maya\n")
    expect(page.get_by_text("No subjects yet")).to_be_visible()
    assert tenant.subject("maya")["memories"] == 0


def test_wrong_key_is_asked_for_again_and_a_refusal_names_the_role(visit, tenant):
    tenant.send(smooth_run(), wait=True)
    page = visit.page
    page.goto(f"{tenant.server.url}/#/episode?subject=agent&session=smooth")
    visit.give_key("wrong")
    expect(page.get_by_role("alert")).to_contain_text("not known")
    visit.give_key(create_key(tenant.redis, tenant.name, ["read"]))
    visit.button("Erase session").click()
    visit.button("Erase").click()
    expect(page.get_by_role("alert")).to_contain_text("role admin, not read")
    expect(page.get_by_role("alert")).to_contain_text("--role admin")
    expect(page.get_by_role("banner")).to_contain_text(f"{tenant.name} · read")
    visit.give_key(tenant.key)
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert tenant.episode("agent", "smooth")["events"] == 3, "a change of key must be confirmed again"
    visit.button("Erase session").click()
    visit.button("Erase").click()
    expect(page.get_by_text("No sessions yet")).to_be_visible()
    assert page.evaluate("[Object.values(sessionStorage), localStorage.length]") == [[tenant.key], 0]
    visit.button("Forget key").click()
    expect(page.get_by_role("heading", name="Enter an API key")).to_be_visible()


def test_markup_stays_text_and_fits_a_narrow_dark_screen_in_every_view(visit, tenant):
    name = f"{MARKUP}?a=1#%2F{'w' * 80}"
    events = [
        user(name, speaker=name, context={"domain": name}),
        *[call(name, name, False) | {"tool": name}] * 4,
    ]
    tenant.send(session(name, *events, note(GOAL), subject=name), wait=True)
    visit.page.set_viewport_size({"width": 360, "height": 700})
    visit.page.emulate_media(color_scheme="dark")
    page = visit.sign_in(tenant)
    views = [
        ("fleet", {}, ".fleet"),
        ("episode", {"subject": name, "session": name}, ".steps"),
        ("recall", {"subject": name, "query": name}, ".hits"),
        ("troubles", {}, ".troubles"),
        ("cost", {}, "[aria-label=Subjects] table"),
        ("lessons", {}, ".heading"),
        ("subjects", {}, ".subjects"),
        ("subject", {"subject": name}, ".memories"),
    ]
    for view, params, part in views:
        visit.open(view, **params)
        expect(page.locator(part)).to_contain_text(name)
        assert (view, page.locator("img, #injected").count(), visit.overflows()) == (view, 0, False)

    dark = page.evaluate("getComputedStyle(document.body).backgroundColor")
    visit.button("Dark theme").click()
    expect(page.locator("body")).not_to_have_css("background-color", dark)
    visit.button("Erase subject").click()
    page.get_by_role("dialog").get_by_role("textbox").fill(name)
    visit.button("Erase").click()
    expect(page.get_by_text("No subjects yet")).to_be_visible()


def test_views_work_with_the_emotional_space_off(visit, tenant):
    tenant.update_settings(emotional=False)
    tenant.send(stuck_run() + smooth_run(), wait=True)
    page = visit.sign_in(tenant)
    expect(page.locator(".fleet td.state")).to_have_text(["Stuck", "No state"])
    page.get_by_role("link", name="stuck", exact=True).click()
    expect(visit.card("Arc")).to_contain_text("No states")
    expect(visit.card("Steps")).to_contain_text("Stuck alert")
    page.get_by_role("link", name="agent").click()
    expect(visit.card("Map by affect")).to_contain_text("Nothing to map")
    visit.card("Memories").get_by_role("button", name=GOAL).click()
    expect(visit.card("Selected memory")).to_contain_text(GOAL)
