"""Invitations, OIDC addresses and roles."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

import ragjury
from ragjury import InputError
from ragjury._api.run import run_of
from ragjury._core import access
from ragjury._core.settings import Settings
from ragjury._core.workspace import open_workspace
from ragjury._features.datasets.draft import DatasetDraft
from ragjury._features.datasets.versions import list_datasets
from ragjury._features.results.cases import case_detail
from ragjury._features.review import adjudicate_item, rate_answer
from ragjury._features.review.adjudication import load_queue_labels
from ragjury._features.review.annotation import sync_annotations
from ragjury._features.review.rubrics import rubric_templates, save_rubric
from ragjury._features.runs import delete_run
from ragjury._store.schema import accounts
from tests.support.reviewing import Reviewer, labels, make_queue
from tests.support.samples import GOLDEN, OUTPUTS


def test_an_invitation_is_personal_revocable_and_stored_hashed(workspace, cli):
    def role_of(invitation):
        return access.signed_in(workspace, invitation, {}).actor.role

    first = cli("people", "invite", "One", "--json")["invitation"]
    assert access.signed_in(workspace, first, {}).actor.name == "One"
    assert (role_of(first), role_of(first[:-1]), role_of("")) == ("reviewer", None, None)
    with workspace.read() as tx:
        (row,) = tx.execute(select(accounts)).all()
    assert first not in str(row)
    assert role_of(row.invitation_hash) is None

    second = cli("people", "invite", "one", "--role", "viewer", "--json")["invitation"]
    assert (role_of(first), role_of(second)) == (None, "viewer")
    cli("people", "revoke", "One")
    assert role_of(second) is None


def signed_in_admin(workspace, name):
    return access.signed_in(workspace, access.invite(workspace, name, "admin"), {})


def test_an_admin_cannot_lock_themselves_out_but_the_command_line_may_do_anything(cli):
    workspace = open_workspace()
    invitation = access.invite(workspace, "Lead", "admin")
    lead = access.signed_in(workspace, invitation, {})
    # This admin's link may never have arrived, so they are no way back in.
    access.invite(lead, "Deputy", "admin")
    for change in (
        lambda: access.invite(lead, "lead", "reviewer"),
        lambda: access.invite(lead, " LEAD ", "admin"),
        lambda: access.invite(lead, "Lead", "admin", "lead@example.org"),
        lambda: access.revoke(lead, "lead"),
    ):
        with pytest.raises(InputError, match="your own"):
            change()
        assert access.signed_in(workspace, invitation, {}).actor.role == "admin"

    for name in ("Deputy", "Lead"):
        cli("people", "revoke", name)
    cli("people", "invite", "Lead", "--role", "admin", "--email", "lead@example.org")
    lead = access.signed_in(workspace, "", {"email": "lead@example.org", "email_verified": True})
    access.invite(lead, "Deputy", "admin")
    with pytest.raises(InputError, match="your own"):
        access.invite(lead, "Lead", "admin")


@pytest.mark.parametrize(
    "remove",
    [
        access.revoke,
        lambda admin, name: access.invite(admin, name, "viewer"),
        lambda admin, name: access.invite(admin, name, "admin"),
    ],
    ids=["revoke", "demote", "invite again"],
)
def test_of_two_admins_who_remove_each_other_at_once_one_stays(workspace, remove):
    one, two = (signed_in_admin(workspace, name) for name in ("One", "Two"))
    with ThreadPoolExecutor() as pool:
        attempts = [pool.submit(remove, one, "Two"), pool.submit(remove, two, "One")]
    (refusal,) = (attempt.exception() for attempt in attempts if attempt.exception())
    assert "Another admin has just changed your account" in str(refusal)


def test_oidc_needs_a_known_and_verified_address():
    def role_of(workspace, **claims):
        return access.signed_in(workspace, "", claims).actor.role

    strict, trusting = open_workspace(), open_workspace(settings=Settings(trust_oidc_email=True))
    access.invite(strict, "Lead", "admin", "Lead@example.org")
    assert role_of(strict, email="lead@EXAMPLE.org", email_verified=True) == "admin"
    assert role_of(strict, email="other@example.org", email_verified=True) is None
    assert role_of(strict, email="lead@example.org") is None
    assert role_of(trusting, email="lead@example.org") == "admin"
    assert role_of(trusting, email="lead@example.org", email_verified=False) is None


def test_roles_hold_in_the_use_cases():
    admin = open_workspace()
    run = admin.run(ragjury.evaluate(OUTPUTS, GOLDEN).name)
    make_queue(admin)
    readers, admins = {"viewer", "admin"}, {"admin"}
    for action, allowed in [
        (lambda visitor: run_of(visitor, visitor.run("run")).metrics, readers),
        (lambda visitor: case_detail(visitor, run, "a"), readers),
        (lambda visitor: load_queue_labels(visitor, "q"), readers),
        (list_datasets, readers),
        (lambda visitor: sync_annotations(visitor, "q", {}), {"reviewer", "admin"}),
        (lambda visitor: adjudicate_item(visitor, "q", 1, {"rating": 1}), admins),
        (lambda visitor: rate_answer(visitor, run, "a", 1), admins),
        (lambda visitor: make_queue(visitor, "another"), admins),
        (lambda visitor: save_rubric(visitor, rubric_templates()["thumbs"]), admins),
        (lambda visitor: DatasetDraft(visitor, "golden").remove("a"), admins),
        (lambda visitor: access.invite(visitor, "Friend", "admin"), admins),
        (lambda visitor: access.revoke(visitor, "Friend"), admins),
        (access.list_people, admins),
        (
            lambda visitor: delete_run(
                visitor, visitor.run(ragjury.evaluate(OUTPUTS, GOLDEN).name)
            ),
            admins,
        ),
    ]:
        for role in (None, "viewer", "reviewer", "admin"):
            if role in allowed:
                action(admin.acting_as(role, "Someone"))
            else:
                with pytest.raises(InputError, match="This needs the role"):
                    action(admin.acting_as(role, "Someone"))


def test_a_revoked_reviewer_cannot_annotate_but_their_labels_stay(workspace):
    ragjury.evaluate(OUTPUTS, GOLDEN)
    make_queue(workspace)
    reviewer = Reviewer(workspace, "One")
    reviewer.finish(lambda _: {"rating": 3})
    access.revoke(workspace, "One")
    with pytest.raises(InputError, match="revoked"):
        reviewer.send()
    assert len(labels(workspace)) == 4


@pytest.mark.slow
@pytest.mark.parametrize("command", ["dashboard", "demo"])
def test_serving_beyond_loopback_without_sign_in_is_refused(cli, command):
    assert "without sign-in" in cli(command, "--host", "0.0.0.0", status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("path", ["https://example.org/ragjury", "/a b", "/a/../b", "/a;b"])
def test_a_base_path_must_be_a_plain_path(cli, path):
    assert "such as /ragjury" in cli("dashboard", "--base-path", path, status=2).stderr
