"""Signing in and out, by invitation and through OIDC, and behind an HTTPS proxy."""

from contextlib import contextmanager
from pathlib import Path

import oidc_provider_mock
from playwright.sync_api import expect

from ragjury._core import access
from tests.support.dashboard import (
    choose,
    click,
    download,
    expect_title,
    main_of,
    settle,
    status,
    visit,
)
from tests.support.postgres import free_port
from tests.support.proxy import BASE_PATH, https_proxy
from tests.support.reviewing import labels, queue_of

PROVIDER_PAGES = "the provider's own pages link a style sheet"


@contextmanager
def oidc_provider(dashboard_url, **verified_by_name):
    """Run a provider that knows NAME@example.org for each name, and set the dashboard up for it."""
    users = [
        oidc_provider_mock.User(
            sub=name, claims={"email": f"{name}@example.org", "email_verified": is_verified}
        )
        for name, is_verified in verified_by_name.items()
    ]
    with oidc_provider_mock.run_server_in_thread(user_claims=users) as provider:
        metadata = f"http://localhost:{provider.server_port}/.well-known/openid-configuration"
        Path(".streamlit").mkdir()
        Path(".streamlit/secrets.toml").write_text(
            f'[auth]\nredirect_uri = "{dashboard_url}/oauth2callback"\n'
            f'cookie_secret = "{"x" * 40}"\nclient_id = "id"\nclient_secret = "secret"\n'
            f'server_metadata_url = "{metadata}"\n'
        )
        yield


def sign_in_at_provider(page, name):
    click(page, "Sign in with your organisation")
    page.get_by_role("button", name=name, exact=True).click()


def end_session_at_provider(page):
    page.get_by_role("button", name="End session").click()


def sign_out(page):
    settle(page)
    page.get_by_role("button", name="Sign out").click()


def expect_signed_in(page, name):
    expect(page.get_by_test_id("stSidebar")).to_contain_text(f"You are {name}")
    settle(page)


def expect_signed_out(page):
    expect_title(page, "Sign in")


def second_tab(page, url, *, is_asleep=False):
    """Open another tab of the same browser. One that is asleep hears nothing from the others."""
    tab = page.context.new_page()
    if is_asleep:
        tab.add_init_script("BroadcastChannel.prototype.addEventListener = () => {}")
    tab.goto(url)
    return tab


def ratings(workspace):
    return [(reviewer, label.answers["rating"]) for _, reviewer, label in labels(workspace)]


def test_a_sign_out_stops_every_tab_and_unsent_labels_wait_for_their_reviewer(serve, new_page):
    workspace = queue_of(20)
    one, two = (access.invite(workspace, name, "admin") for name in ("One", "Two"))
    url, results = serve("dashboard", "--sign-in").url, new_page()
    results.goto(f"{url}/cases#invitation={one}")
    expect_signed_in(results, "One")
    annotating = second_tab(results, f"{url}/review?queue=q", is_asleep=True)
    status(annotating).wait_for()
    page = second_tab(results, f"{url}/review#invitation={one}")
    expect_signed_in(page, "One")

    sign_out(page)
    expect_signed_out(results)
    annotating.keyboard.press("4")
    expect_signed_out(annotating)
    # The tab that took the invitation has not put its cookie back.
    results.reload()
    expect_signed_out(results)

    annotating.get_by_role("textbox", name="Invitation").fill(two)
    click(annotating, "Sign in")
    status(annotating).wait_for()
    annotating.keyboard.press("2")
    expect(status(annotating)).to_have_text("✓ All saved")
    assert ratings(workspace) == [("Two", 2)]

    sign_out(annotating)
    expect_signed_out(annotating)
    page.goto(f"{url}/review#invitation={one}")
    page.get_by_role("link", name="Open the queue to send them").click()
    expect(page.locator(".annotation")).to_contain_text("1 done")
    expect(status(page)).to_have_text("✓ All saved")
    assert sorted(ratings(workspace)) == [("One", 4), ("Two", 2)]


def test_a_tab_that_reconnects_as_someone_else_sends_none_of_the_first_ones_labels(serve, new_page):
    workspace = queue_of(20)
    one, two = (access.invite(workspace, name, "reviewer") for name in ("One", "Two"))
    url, page = serve("dashboard", "--sign-in").url, new_page()
    page.goto(f"{url}/review#invitation={one}")
    expect_signed_in(page, "One")
    tab = page.context.new_page()
    tab.add_init_script(
        "WebSocket = class extends WebSocket {"
        " constructor(...details) { super(...details); window.socket = this; } }"
    )
    tab.goto(f"{url}/review?queue=q")
    status(tab).wait_for()
    page.goto(f"{url}/review#invitation={two}")
    expect_signed_in(page, "Two")

    # Streamlit resumes the tab's session, but with the browser's present cookies.
    tab.evaluate("window.first = socket; socket.close()")
    tab.wait_for_function("socket !== first && socket.readyState === WebSocket.OPEN")
    tab.keyboard.press("4")
    expect_signed_in(tab, "Two")
    expect(tab.locator(".annotation")).to_contain_text("0 done")
    assert ratings(workspace) == []


def test_a_team_works_behind_an_https_proxy_under_a_sub_path(serve, new_page):
    workspace = queue_of(3)
    server = serve("dashboard", "--sign-in", base_path=BASE_PATH)
    with https_proxy(server.port) as url:
        lead = new_page(ignore_https_errors=True)
        lead.goto(f"{url}#invitation={access.invite(workspace, 'Lead', 'admin')}")
        expect_title(lead, "the gate")
        visit(lead, "People")
        lead.get_by_role("textbox", name="Name").fill("lead")
        choose(lead, "Role", "admin")
        click(lead, "Invite")
        expect(main_of(lead)).to_contain_text("could lock you out")
        lead.get_by_role("textbox", name="Name").fill("One")
        choose(lead, "Role", "reviewer")
        click(lead, "Invite")
        link = lead.get_by_test_id("stCode").inner_text()
        assert link.startswith(f"{url}/#invitation=")

        page = new_page(ignore_https_errors=True)
        page.goto(link)
        page.get_by_role("link", name="Annotate").click()
        status(page).wait_for()
        assert page.url == f"{url}/review?queue=q"
        page.keyboard.type("1cHalf a thought")
        page.reload()
        expect(page.get_by_placeholder("Comment")).to_have_value("Half a thought")
        server.kill()
        page.keyboard.type("23")
        expect(page.locator(".annotation")).to_contain_text("The server is not answering")
        server.start()
        expect(page.locator(".annotation")).to_contain_text("This queue is finished")
        assert ratings(workspace) == [("One", 1), ("One", 2), ("One", 3)]
        page.get_by_role("link", name="Other queues").click()
        expect_title(page, "Nothing is waiting for you")
        ours = [cookie for cookie in page.context.cookies() if "ragjury" in cookie["name"]]
        assert {(cookie["path"], cookie["secure"]) for cookie in ours} == {(BASE_PATH, True)}

        lead.reload()
        assert "One" in download(lead, "CSV").read_text()
        visit(lead, "Overview")
        expect_title(lead, "the gate")
        settle(lead)
        main_of(lead).locator("a[href^='./cases']").first.click()
        expect(main_of(lead)).to_contain_text("Question 0")
        assert lead.url.startswith(f"{url}/cases?")
        lead.go_back()
        expect_title(lead, "the gate")
        lead.reload()
        expect_title(lead, "the gate")


def test_oidc_behind_the_proxy_admits_only_known_and_verified_addresses(serve, new_page):
    workspace, port = queue_of(5), free_port()
    for name in ("One", "Two"):
        access.invite(workspace, name, "reviewer", f"{name}@example.org")
    with https_proxy(port) as url, oidc_provider(url, one=True, two=False, stranger=True):
        serve("dashboard", "--sign-in", port=port, base_path=BASE_PATH)
        page = new_page(PROVIDER_PAGES, ignore_https_errors=True)
        page.goto(url)
        for name in ("stranger", "two"):
            sign_in_at_provider(page, name)
            expect(main_of(page)).to_contain_text(f"{name}@example.org has no access here")
            click(page, "Use another account")
            end_session_at_provider(page)
        sign_in_at_provider(page, "one")
        expect_signed_in(page, "One")

        tab = second_tab(page, f"{url}/review?queue=q", is_asleep=True)
        status(tab).wait_for()
        tab.keyboard.press("5")
        expect(status(tab)).to_have_text("✓ All saved")
        sign_out(page)
        end_session_at_provider(page)
        expect_signed_out(page)
        tab.keyboard.press("4")
        expect_signed_out(tab)
        assert ratings(workspace) == [("One", 5)]

        sign_in_at_provider(tab, "one")
        tab.get_by_role("link", name="Open the queue to send them").click()
        expect(tab.locator(".annotation")).to_contain_text("2 done")
        expect(status(tab)).to_have_text("✓ All saved")
        assert ratings(workspace) == [("One", 5), ("One", 4)]


def test_another_persons_link_signs_the_browser_in_as_them(serve, new_page):
    workspace = queue_of(2)
    server, page = serve("dashboard", "--sign-in"), new_page()
    for name in ("One", "Two", "Three"):
        page.goto("about:blank")
        page.goto(f"{server.url}/#invitation={access.invite(workspace, name, 'reviewer')}")
        expect_signed_in(page, name)
