from playwright.sync_api import expect

import bardo
from tests.gateway.running import Gateway
from tests.support.browser import browser_page
from tests.support.scenes import ODD_ID, SHOWN, hostile


def test_an_owner_reads_a_testament_creates_a_successor_approves_and_audits_in_a_browser(tmp_path):
    expect.set_options(timeout=30_000)
    with browser_page() as page:
        problems = []
        page.on("dialog", lambda dialog: problems.append(dialog.message) or dialog.dismiss())
        page.on("pageerror", problems.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and problems.append(said.text))

        def sign_in(token):
            page.evaluate("sessionStorage.clear()")
            page.reload()
            page.get_by_label("token").fill(token)
            page.keyboard.press("Enter")

        with Gateway.with_account(tmp_path) as gateway, bardo.connect(gateway.home) as clade:
            rule = hostile(clade)
            page.goto(gateway.url)
            sign_in(gateway.token("agent", "desk"))
            expect(page.get_by_role("alert")).to_contain_text("may not")

            sign_in(gateway.token("reader"))
            page.get_by_role("link", name=ODD_ID).first.click()
            expect(page.get_by_text("awaits the owner's choice")).to_be_visible()
            expect(page.get_by_role("cell", name=SHOWN)).to_be_visible()

            sign_in(gateway.token("owner", name="ada"))
            page.get_by_label("Successor's id").fill("desk")
            page.get_by_role("button", name="Create successor").click()
            expect(page.get_by_role("alert")).to_contain_text("exists already")
            page.get_by_label("Successor's id").fill("heir")
            page.get_by_role("button", name="Create successor").click()
            page.get_by_role("link", name="heir").click()
            expect(page.get_by_text(f"Generation 1 of the lineage {ODD_ID}")).to_be_visible()
            expect(page.get_by_text("heir has had 0 dreams")).to_be_visible()
            heir = clade.attach("heir")
            assert (heir.birth.by, heir.status().inherited > 0) == ("ada", True)

            page.get_by_role("link", name="The clade").click()
            page.get_by_role("button", name="Approve compilation").click()
            expect(page.get_by_role("button", name="Approve compilation")).to_have_count(0)
            assert clade.rules.show(rule.id).status == "active"
            page.get_by_role("button", name="Audit the record").click()
            clade.summon("newcomer")
            expect(page.get_by_text("The audit passed")).to_be_visible()
            expect(page.get_by_role("link", name="newcomer")).to_be_visible()

        expect(page.get_by_role("alert")).to_contain_text("may be out of date")
        expect(page.get_by_role("link", name="newcomer")).to_be_visible()
        assert problems == []
