"""An analyst's morning, in Chromium. Any error in the browser's console fails a test."""

import re

import pytest
from playwright.sync_api import expect

from stream_ad.readings.batch import DAY, HOUR
from stream_ad.web.links import store_path
from tests.service.rig import GHENT, LEAK_HOUR, LILLE, START, iso, settle, shop
from tests.web.chain import END, HOSTILE, LEAK, NAMED, RUNNING, load
from tests.web.serving import add_token, items, open_incident

PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def await_question(page, question):
    page.wait_for_selector(f'#question[data-id="{question.id}"][aria-busy=false]')


def await_charts(page):
    page.wait_for_function(
        "() => [...document.querySelectorAll('.chart')].every((x) => x.querySelector('.trace'))"
    )


def drag(page, chart, start, end):
    """From one time to another."""
    first, last = page.evaluate(f"document.querySelector('{chart}').layout.xaxis.range")
    box = page.locator(f"{chart} .nsewdrag").bounding_box()
    x = [box["x"] + box["width"] * (1000 * time - first) / (last - first) for time in (start, end)]
    page.mouse.move(x[0], box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(x[1], box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()


def test_signing_in_leads_to_the_page_that_was_wanted_and_out_again(visit, rig, problems):
    secret = add_token(rig, "ann", "read", "label")
    page = visit("/stores?q=lil")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("unknown or was revoked")
    page.get_by_label("Token").fill(secret)
    page.keyboard.press("Enter")
    expect(page.locator("td.name a")).to_have_text(["lille"])
    expect(page.locator(".who bdi")).to_have_text("ann")
    assert page.evaluate("[document.cookie, localStorage.length]") == ["", 0]
    assert "401" in problems.pop()  # Chromium logs the wrong token's refusal.

    page.wait_for_load_state()
    button(page, "Sign out").click()
    page.wait_for_url("/sign-in")
    page.goto("/sign-in?next=//127.0.0.1:1/")
    page.get_by_label("Token").fill(secret)
    page.keyboard.press("Enter")
    page.wait_for_url("/")


def test_the_queue_is_cleared_by_keyboard_with_undo_a_span_and_remarks(visit, stores, rig):
    secret = add_token(rig, "ann", "read", "label")
    stores.post("/session", json={"token": secret})
    page = visit("/queue")
    page.get_by_label("Token").fill(secret)
    page.keyboard.press("Enter")
    await_question(page, LEAK)
    expect(page.locator("#when")).to_have_text("Fri 31 Jan 2025, 04:00 to 05:00")
    expect(page.locator("#finding")).to_contain_text("counted 300 L in this hour")
    expect(page.locator("#around .ytitle")).to_have_text("L/h")
    expect(page.locator("#same-hour .point")).to_have_count(22)

    for key in ("ArrowLeft", "ArrowLeft", "ArrowRight", "Shift+ArrowRight", "c"):
        page.keyboard.press(key)
    page.keyboard.insert_text("Running\ttoilet")
    page.keyboard.press("Tab")
    page.keyboard.type("an unsung hero\n")  # The queue's keys, as text.
    expect(page.locator("#span")).to_have_text("3 hours: Fri 31 Jan, 03:00 to 06:00")
    page.keyboard.press("n")
    await_question(page, RUNNING)
    expect(page.locator("#last")).to_contain_text("Normal")
    expect(page.locator("[name=note]").first).to_have_value("")

    page.keyboard.press("z")
    await_question(page, LEAK)
    page.keyboard.down("a")
    await_question(page, RUNNING)
    page.keyboard.down("a")  # Still held, which answers nothing.
    page.keyboard.up("a")
    page.keyboard.press("w")
    page.keyboard.press("n")
    await_question(page, NAMED)
    expect(page.locator("#when")).to_have_text("Sat 1 Feb 2025, 06:00 to 07:00")
    expect(page.locator("#where")).to_have_text(" · ".join(HOSTILE))
    page.keyboard.press("u")
    expect(page.get_by_text("No question is waiting")).to_be_visible()
    expect(page.locator("#progress")).to_have_text("3 answered, 0 to go")

    undone, leak, running, unsure = items(stores, "/labels")
    assert (undone["verdict"], undone["revoked_by"]) == ("normal", "ann")
    assert [leak[name] for name in ("verdict", "start", "end", "cause", "note", "analyst")] == [
        *("anomalous", iso(LEAK_HOUR - HOUR), iso(LEAK_HOUR + 2 * HOUR)),
        *("Running toilet", "an unsung hero", "ann"),
    ]
    assert (running["verdict"], running["start"]) == ("normal", iso(END - 4 * HOUR))
    assert unsure["verdict"] == "unsure"

    expect(page.locator("#answers [data-pending]")).to_have_count(2)
    settle(rig.learner(labels={"per_day": 0}))
    expect(page.locator("#answers #label-3")).to_contain_text(re.compile(r"Score \S+ → \S+"))


def test_two_analysts_get_different_questions_and_a_late_answer_is_not_lost_silently(
    visit, stores, problems
):
    ann = visit("/queue")
    await_question(ann, LEAK)
    bob = visit("/queue", **PHONE)
    await_question(bob, RUNNING)
    stores.post(f"/questions/{RUNNING.id}/answer", json={"verdict": "anomalous"})
    button(bob, "Normal").tap()
    await_question(bob, NAMED)
    expect(bob.locator("#toast")).to_contain_text("Someone else answered")
    assert "409" in problems.pop()
    button(bob, "Unsure").tap()
    expect(bob.get_by_text("The rest are with other analysts")).to_be_visible()
    ann.goto("/stores")
    await_question(bob, LEAK)


def test_incidents_are_dismissed_acknowledged_confirmed_and_muted(visit, stores):
    lille, ghent = (open_incident(stores, key) for key in (LILLE, GHENT))
    page = visit("/")
    page.get_by_placeholder("Your name").fill("bob")
    listed = page.locator("#use h3 a > bdi")
    expect(listed).to_have_text(["lille", "ghent", HOSTILE.store])
    expect(page.locator("#data h3 a")).to_have_text(["quiet"])

    button(page.locator(f"#incident-{lille['id']}"), "Dismiss").click()
    expect(listed).to_have_text(["ghent", HOSTILE.store])
    [label] = items(stores, "/labels")
    assert [label[x] for x in ("incident_id", "verdict", "analyst")] == [
        lille["id"],
        "normal",
        "bob",
    ]
    button(page, "Undo").click()
    expect(listed).to_have_text(["lille", "ghent", HOSTILE.store])

    button(page.locator(f"#incident-{lille['id']}"), "Mute store").click()
    page.get_by_label("Until").fill("2001-01-01T00:00")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("later than")
    page.get_by_label("Until").fill("2100-07-01T12:00")
    page.keyboard.press("Enter")
    expect(page.get_by_text("1 in muted stores")).to_be_visible()
    assert items(stores, "/mutes")[0]["end"] == "2100-07-01T10:00:00Z"

    page.goto(ghent["path"])
    await_charts(page)
    button(page, "Acknowledge").click()
    expect(page.locator("h1")).to_contain_text("Acknowledged by bob")
    page.get_by_label("Cause").fill("Burst pipe")
    button(page, "Confirm").click()
    expect(page.locator("h1")).to_contain_text("Confirmed")
    expect(page.locator("#verdicts")).to_contain_text("Burst pipe")


def test_a_store_is_found_zoomed_labelled_and_given_a_new_normal(visit, stores):
    page = visit("/stores")
    page.get_by_role("searchbox").press_sequentially("ghe")
    expect(page.locator("td.name a")).to_have_text(["ghent"])
    page.get_by_role("link", name="ghent").click()
    shown = page.locator("#shown")
    expect(shown).to_have_text("Mon 27 Jan 2025 to Mon 3 Feb 2025")

    drag(page, "#chart", LEAK_HOUR - 6 * HOUR, LEAK_HOUR + 6 * HOUR)
    expect(page.locator("#span [name=start]")).to_have_value("2025-01-30T22:00")
    button(page, "Zoom to span").click()
    expect(shown).to_have_text("Thu 30 Jan 2025 to Fri 31 Jan 2025")
    drag(page, "#chart", LEAK_HOUR, LEAK_HOUR + 2 * HOUR)
    expect(page.locator("#span [name=end]")).to_have_value("2025-01-31T06:00")
    button(page, "Label anomalous").click()
    expect(page.locator("#label-1")).to_contain_text("31 Jan 2025, 04:00 to 06:00")
    [label] = items(stores, "/labels")
    assert (label["start"], label["end"]) == (iso(LEAK_HOUR), iso(LEAK_HOUR + 2 * HOUR))

    button(page, "Year").click()
    expect(page.get_by_text("Mean of each day")).to_be_visible()
    page.locator("#span [name=start]").fill("2025-01-20T00:00")
    button(page, "New normal…").click()
    button(page, "Declare new normal").click()
    expect(page.locator("#summary")).to_contain_text("New normal since 20 Jan 2025, 00:00")
    assert items(stores, "/new-normals")[0]["since"] == iso(START + 14 * DAY - HOUR)

    page.goto("/learning")
    button(page, "Revoke").click()
    expect(page.locator("#label-1")).to_contain_text("Revoked")


def test_the_hour_that_the_clocks_repeat_can_be_labelled_by_itself(visit, stores, rig):
    second_time = 1_761_440_400  # 26 October 2025, 02:00 in Brussels, in winter time.
    stamps, values = shop(28, leaks=())
    load(rig, GHENT._replace(store="autumn"), stamps + second_time - START - 26 * DAY, values)
    span = f"since={iso(second_time - 4 * HOUR)}&until={iso(second_time + 3 * HOUR)}"
    page = visit(f"{store_path('autumn')}&{span}")
    expect(page.locator("#shown")).to_contain_text("Sun 26 Oct 2025")
    drag(page, "#chart", second_time - HOUR, second_time)
    expect(page.locator("#span [name=start]")).to_have_value("2025-10-26T02:00")
    button(page, "Label normal").click()
    expect(page.locator("#label-1")).to_be_visible()
    [label] = items(stores, "/labels")
    assert (label["start"], label["end"]) == (iso(second_time - HOUR), iso(second_time))


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_every_page_fits_the_screen_and_hostile_text_stays_text(visit, stores, device):
    remarks = dict.fromkeys(("cause", "analyst"), HOSTILE.store) | {"note": "x" * 2000}
    incident = open_incident(stores, HOSTILE)
    stores.post(f"/incidents/{incident['id']}/confirm", json=remarks)
    page = visit("/", **device)
    paths = ["/", incident["path"], "/queue", "/stores", store_path(*HOSTILE), "/waste"]
    for path in [*paths, "/ended", "/labels", "/learning"]:
        page.goto(path)
        await_charts(page)
        width = page.evaluate("document.documentElement.scrollWidth")
        assert width <= page.viewport_size["width"], path
        assert page.locator("main img").count() == 0, path

    # ALBA's arms are named after stores, which takes the names into plotly's labels.
    names = page.evaluate("""async () => {
        await Plotly.relayout("pulls", {showlegend: true});
        return [...document.querySelectorAll("#pulls .legendtext")].map((x) => x.textContent);
    }""")
    assert HOSTILE.store in names
    assert page.evaluate("window.hacked") is None
