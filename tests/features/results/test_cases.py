"""Listing a run's cases, and the detail of one."""

import pytest
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

import ragjury
from ragjury import InputError
from ragjury._features.results.cases import CaseListing, case_detail
from ragjury._features.results.summary import load_results
from ragjury._features.review import rate_answer
from ragjury._records.case import missed_gold_ids, passages_of
from ragjury._records.run import CaseFilter
from tests.support.samples import GOLDEN, OUTPUTS


@pytest.fixture
def run(workspace):
    outputs = [OUTPUTS[0] | {"answer": "ÉCOLE 100%"}, *OUTPUTS[1:]]
    return workspace.run(ragjury.evaluate(outputs, GOLDEN).name)


def listing(workspace, run, metric="token_f1", **filters):
    source = load_results(workspace, run)[metric].source
    return CaseListing(workspace, run, source, CaseFilter(**filters))


def test_filters_and_order(workspace, run):
    def ids(**options):
        cases = listing(workspace, run, **options)
        case_ids = "".join(case.id for case, _ in cases.page(0, 10, []))
        assert cases.count() == len(case_ids)
        return case_ids

    assert ids() == "cabd"
    assert ids(best_first=True) == "bacd"
    assert ids(metric="latency_p95_ms") == "dcba"
    assert ids(tag="level", value="easy") == "ab"
    assert ids(tag="level", value="(none)") == "d"
    assert ids(only="skipped") == "d"
    assert ids(only="scored") == "cab"
    assert ids(at_least=0.5) == "ab"
    assert ids(at_least=0, below=0.5) == "c"
    assert ids(search="paris CAPITAL") == "a"
    assert ids(search="école") == ids(search="%") == "d"
    assert ids(search="수도") == "b"
    assert ids(search="_") == ids(search="'; --") == ""


def around(cases, output_id):
    position, *neighbours = cases.around(output_id)
    return position, *(case and case.id for case in neighbours)


def test_a_list_keeps_to_given_cases_however_many_they_are(workspace, run):
    a, b, c, d = (case_detail(workspace, run, case_id).output_id for case_id in "abcd")
    # More ids than either database takes in one statement.
    among = frozenset([b, c, d, *range(1_000, 300_000)])
    cases = listing(workspace, run, among=among)
    assert cases.count() == 3
    assert [case.id for case, _ in cases.page(1, 1, [])] == ["b"]
    assert [around(cases, output_id) for output_id in (c, b, d, a)] == [
        (1, None, "b"),
        (2, "c", "d"),
        (3, "b", None),
        (None, None, None),
    ]
    assert listing(workspace, run, among=among, only="scored").count() == 2
    assert listing(workspace, run, among=frozenset()).count() == 0


def test_a_case_knows_its_neighbours_and_gold_passages(workspace, run):
    detail = case_detail(workspace, run, "a")
    assert around(listing(workspace, run), detail.output_id) == (2, "c", "b")
    assert [(p.id, p.is_gold) for p in passages_of(detail.case)] == [("d1", True), ("x", False)]
    assert missed_gold_ids(detail.case) == ["d2"]


def test_ratings_show_as_a_human_metric(workspace, run):
    rate_answer(workspace.acting_as("admin", "Reviewer One"), run, "c", 5)
    rate_answer(workspace.acting_as("admin", "reviewer one"), run, "c", 1, "Wrong planet")
    rate_answer(workspace.acting_as("admin", "Reviewer Two"), run, "c", 2)
    rate_answer(workspace.acting_as("admin", "Reviewer Two"), run, "a", 5)
    aggregate = ragjury.load_run(run.name).metrics["human.rating"]
    assert (aggregate.value, aggregate.scored, aggregate.skipped) == (3.25, 2, 2)
    standing = case_detail(workspace, run, "c").labels
    assert [(j.reviewer, j.revision, j.label.comment) for j in standing] == [
        ("Reviewer One", 2, "Wrong planet"),
        ("Reviewer Two", 1, ""),
    ]
    assert listing(workspace, run, "human.rating", only="rated").count() == 2
    assert listing(workspace, run, "human.rating", only="skipped").count() == aggregate.skipped


@pytest.mark.parametrize(("case", "name", "points"), [("c", "", 3), ("c", "R", 6), ("z", "R", 3)])
def test_a_bad_rating_is_refused(workspace, run, case, name, points):
    with pytest.raises(InputError):
        rate_answer(workspace.acting_as("admin", name), run, case, points)


def test_no_label_can_be_lost(workspace, run, cli):
    rate_answer(workspace.acting_as("admin", "Reviewer One"), run, "c", 1)
    assert "has 1 label" in cli("delete", run.name, status=2).stderr
    for statement in (
        "DELETE FROM runs",
        "DELETE FROM reviewers",
        "DELETE FROM judgment_values",
        "UPDATE judgments SET comment = 'x'",
    ):
        with pytest.raises(IntegrityError), workspace.db.write() as tx:
            tx.execute(text(statement))
    assert ragjury.load_run(run.name).metrics["human.rating"].value == 1
