"""The room builder in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.storefront import FORMULA, PHONE, SCRIPT, WIDE, Storefront, browser_tab, served

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    shop = Storefront(tmp_path_factory.mktemp("builder"))
    shop.publish_rooms()
    with served(shop.path) as address:
        yield address


@pytest.mark.parametrize("viewport", [WIDE, PHONE], ids=["wide", "phone"])
def test_a_shopper_searches_sets_a_budget_locks_and_swaps(address, viewport):
    with browser_tab(viewport) as tab:
        page = tab.page
        titles, total, pieces = map(page.locator, ("#pieces .title", "#total", "#pieces .card"))
        page.goto(address)
        expect(page.locator("#results .card")).to_have_count(8)
        page.get_by_label("Find a piece").fill("<script>")
        expect(page.locator("#results .title")).to_have_text([SCRIPT])
        tab.assert_clean(address)

        page.get_by_label("Find a piece").fill("sectional")
        expect(page.locator("#results .title")).to_have_text(["sectional", "far sectional"])
        page.locator("#results .card").first.click()
        expect(titles).to_have_text(["sectional", "coffee table", SCRIPT])
        expect(total).to_have_text("€1,550.00")

        pieces.nth(2).get_by_role("button", name="Lock").click()
        page.get_by_role("spinbutton", name="Budget").fill("1460")
        page.keyboard.press("Enter")
        expect(titles).to_have_text(["sectional", "Café coffee table", SCRIPT])
        expect(page.locator("#bill")).to_have_text("€1,450.00 of €1,460.00")

        pieces.nth(2).get_by_role("button", name="Swap").click()
        expect(page.locator("#options .title")).to_have_text([FORMULA, "far armchair"])
        expect(page.locator("#options .note").first).to_have_text("\N{MINUS SIGN}€100.00")
        tab.assert_clean(address)
        page.locator("#options .card").first.click()
        expect(titles).to_have_text(["sectional", "Café coffee table", FORMULA])
        expect(total).to_have_text("€1,350.00")

        page.reload()  # the address holds the locked pieces and the budget
        expect(titles).to_have_text(["sectional", FORMULA, "coffee table"])
        tab.assert_clean(address)

        page.get_by_role("spinbutton", name="Budget").fill("10")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("the cheapest set around these pieces costs 1250.00")
        expect(titles).to_have_count(3)
