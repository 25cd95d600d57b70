"""The page in Chromium, used as a person would."""

import json
from pathlib import Path

import pandas as pd
import pytest

from tests.budget.commands import NAMES, write_pool
from tests.pictures.tiny import write_model, write_pictures
from tests.support import read_text_table
from tests.web.serving import CHROMIUM, chromium

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium")
expect.set_options(timeout=30_000)

MARKUP = '<img id="x" src=x onerror=alert(1)>&amp;'


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser):
    """Opens a tab, which must raise no error and ask nothing of another address."""
    faults, pages = [], []

    def open_tab(server, width=1100, height=700):
        pages.append(page := browser.new_page(viewport={"width": width, "height": height}))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda asked: asked.url.startswith(server.address) or faults.append(asked.url))
        page.goto(server.address)
        page.wait_for_selector("#card[data-row]")
        return page

    yield open_tab
    for page in pages:
        page.close()
    assert faults == []


def row_on(page):
    return int(page.get_attribute("#card", "data-row"))


def press(page, *keys, says):
    for key in keys:
        page.keyboard.press(key) if len(key) == 1 or key[0].isupper() else page.keyboard.type(key)
    expect(page.locator("#message")).to_contain_text(says)


def journal():
    return [json.loads(line)["label"] for line in Path("t.csv.label.jsonl").read_text().splitlines()]


def labels():
    return {row: name for row, name in enumerate(read_text_table("t.csv")["label"]) if name}


def test_a_session_by_keyboard_and_mouse(serve, visit):
    truth = list(write_pool(per_class=8).values())
    expected, server = labels(), serve("t.csv --budget 40")
    page = visit(server)
    first = row_on(page)
    expect(page.locator("#suggestion")).to_contain_text(truth[first])
    expect(page.locator("#estimate")).to_contain_text("95% interval")
    press(page, "Enter", "u", says="Nothing to undo")
    press(page, "1", says="Saved: billing")
    assert journal() == ["billing"]
    press(page, "u", says="Undone")
    assert (row_on(page), journal()) == (first, [])
    page.dblclick(".class:has-text('login')", delay=80)
    expect(page.locator("#progress-text")).to_have_text("1 of 40")
    expect(page.locator(".class:has-text('login') small")).to_have_text("9")
    press(page, "s", says="Skipped")
    expected |= {first: "login", row_on(page): "shipping"}
    press(page, "/", "hip", "Enter", says="Saved: shipping")
    shown = row_on(page)
    page.reload()
    expect(page.locator("#progress-text")).to_have_text("2 of 40")
    assert row_on(page) == shown
    press(page, "n", "logni", "Enter", says="Did you mean login?")
    page.fill("#name", "café")
    press(page, "Enter", says="Saved: café")
    expected |= {shown: "café", row_on(page): "other"}
    press(page, "o", says="Saved: other")

    page.keyboard.press("G")
    page.wait_for_selector(".tile")
    page.click(".class:has-text('billing')")
    expect(page.locator("#grid-about")).to_contain_text("suggested as billing")
    rows = page.eval_on_selector_all(".tile input", "boxes => boxes.map(box => Number(box.value))")
    assert len(rows) == 24
    page.click(".tile >> nth=2")
    # The rows below the fold are shown before they are labeled.
    assert "more" in page.inner_text("#confirm")
    while "more" in page.inner_text("#confirm"):
        page.keyboard.press("Enter")
    assert len(journal()) == 5
    press(page, "Enter", says="Saved 23 rows as billing")
    assert row_on(page) == rows.pop(2)
    expected |= dict.fromkeys(rows, "billing")
    page.keyboard.press("G")
    expect(page.locator("#grid-about")).to_contain_text("First answer the 1 row")

    page.keyboard.press("q")
    expect(page.locator("#end-text")).to_contain_text("gained 27 labels")
    assert (server.finish()[0], labels()) == (0, expected)


def test_two_tabs_a_phone_markup_and_a_killed_server(serve, visit):
    texts = [f"{MARKUP} {'נוסח ארוך ' * 300}{'w' * 400} {name} end" for name in (*NAMES, "login page", "x")]
    pd.DataFrame({MARKUP: texts, "x": range(5), "label": [*[""] * 4, MARKUP]}).to_csv("t.csv", index=False)
    classes = ",".join(f"class {number}" for number in range(60))
    server = serve(f"t.csv --budget 4 --strategy random --classes '{classes}'")
    phone, desk = visit(server, 360, 640), visit(server)
    first = row_on(phone)
    assert phone.text_content(".prose dd") == texts[first]
    assert phone.text_content(".prose dt") == MARKUP
    assert phone.evaluate("""[document.documentElement, card].every(it => it.scrollWidth <= it.clientWidth)
        && undo.getBoundingClientRect().bottom <= innerHeight && card.clientHeight > 150""")

    # This tab has not heard of the other's answer yet.
    phone.route("**/state", lambda route: route.abort())
    press(desk, "/", "onerror", "Enter", says=f"Saved: {MARKUP}")
    press(phone, "1", says="answered already")
    assert (journal(), row_on(phone)) == ([MARKUP], row_on(desk))

    desk.keyboard.press("F")
    expect(desk.locator("#query")).to_be_focused()
    desk.keyboard.type("LOGIN end")
    expect(desk.locator(".tile")).to_have_count(
        sum("login" in texts[row] for row in range(4) if row != first)
    )
    expect(desk.locator("#confirm")).to_be_disabled()
    assert desk.locator("#x").count() == phone.locator("#x").count() == 0

    server.close()
    shown = row_on(phone)
    phone.unroute("**/state")
    press(phone, "1", says="ssl does not answer")
    assert (row_on(phone), journal()) == (shown, [MARKUP])


def test_pictures_with_several_tags(serve, visit):
    write_model("model")
    write_pictures("files", 12)
    Path("files/0.png").write_text("a secret")
    names = [f"files/{number}.png" for number in range(12)]
    pd.DataFrame({"image": names, "label": ["red;dark", "green", *[""] * 10]}).to_csv("t.csv", index=False)
    server = serve("t.csv --budget 4 --tags ';' --embed model --strategy random")
    for path in ("row/0/0", "row/0/12", "row/1/1", "huge/0/1", "row/0/-1", "row/0/../../t.csv"):
        assert server.request(f"picture/{path}").status == 404
    page, expected = visit(server), labels()
    expect(page.locator("#card img")).to_have_js_property("naturalWidth", 20)
    for key, ticked in [("1", 1), ("2", 2), ("3", 3), ("2", 2)]:
        page.keyboard.press(key)
        expect(page.locator(".class[aria-pressed=true]")).to_have_count(ticked)
    expected[row_on(page)] = "dark;red"
    press(page, "Enter", says="Saved")
    press(page, "u", says="Undone")
    press(page, "Enter", says="Saved")
    expected[row_on(page)] = "none"
    press(page, "Enter", "o", says="Saved: no tag")
    press(page, "n", "a;b", "Enter", says="not one tag")
    page.fill("#name", "blue")
    page.keyboard.press("Enter")
    expected[row_on(page)] = "blue"
    page.click("#give")
    expect(page.locator(".class:has-text('blue') small")).to_have_text("1")
    page.click("#quit")
    assert server.finish()[0] == 0
    assert {row: set(cell.split(";")) for row, cell in labels().items()} == {
        row: set(cell.split(";")) for row, cell in expected.items()
    }
