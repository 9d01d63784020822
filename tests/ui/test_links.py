"""Where the pages' links lead, and what a link that is out of date shows, without a browser."""

import re

import pytest

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.monitoring.ingest import add_feedback, add_records
from ragjury._features.monitoring.streams import create_stream
from ragjury._features.review import list_queues
from tests.support.samples import numbered
from tests.support.streams import fill, record, stream_of
from tests.support.visitor import Visitor

pytestmark = pytest.mark.slow

GOOD = {"answer": "Paris", "reference": "Paris", "relevant_ids": ["g"], "context_ids": ["g"]}
WRONG = GOOD | {"answer": "Lyon"}
STALE = "the link asks for"


@pytest.fixture
def failing_run():
    """Of 120 cases, 12 rank their gold passage seventh, and 14 answer wrongly despite it."""
    late = WRONG | {"context_ids": [*"abcdef", "g"]}
    ragjury.evaluate(
        [
            {"id": n, "question": f"Q{n}", "language": "ko" if n < 30 else "en"}
            | (late if n < 24 and n % 2 else WRONG if n % 10 == 0 or n in (2, 4) else GOOD)
            for n in range(120)
        ],
        name="run",
        metrics="answer_match,token_f1,mrr",
    )


def test_next_case_stays_within_the_cause_and_the_way_back_leads_to_its_list(failing_run):
    visitor = Visitor("failures?cause=ranked_too_low&top=3").follow("Q19")
    assert "10 of 12, ranked too low" in visitor.text
    assert "Case 21 11 of 12, ranked too low" in visitor.follow("Next ›").text
    assert "Case 23 12 of 12" in visitor.follow("Next ›").text
    assert "Next ›" not in visitor.text
    assert dict(visitor.links)["← Failures"] == (
        "./failures?run=run&top=3&cause=ranked_too_low&page=2"
    )
    assert "Q23" in visitor.follow("← Failures").text


def test_the_counts_on_failures_lead_to_exactly_their_cases(failing_run):
    links = dict(Visitor("failures").links)
    # The two causes, and the failing cases where the language is ko.
    for count in ("12", "14", "17"):
        assert Visitor(links[count]).title.startswith(f"{count} of 120 cases")
    assert Visitor("cases?cause=ranked_too_low&top=10").title.startswith("0 of 120 cases")

    form = Visitor(links["12"].replace("cases?", "queues?new=1&"))
    assert "filter: ranked too low." in form.text
    form.app.text_input[-1].set_value("q")
    next(button for button in form.app.button if button.label == "Create the queue").click().run()
    assert list_queues(open_workspace())[0][1].items == 12


def test_the_rest_of_a_weak_slice_leads_to_the_failing_cases_outside_it(failing_run):
    # Of the 90 cases that are not in Korean, 9 fail.
    rest = next(href for _, href in Visitor("failures").links if "except_tag" in href)
    assert ("10%", rest) in Visitor("failures").links
    visitor = Visitor(rest)
    assert visitor.title.startswith("9 of 120 cases")
    assert "failing for any cause, except language = ko" in visitor.text
    assert visitor.follow("Show all").title.startswith("120 cases")


def test_a_pending_count_leads_to_the_unscored_cases_and_their_list_says_why():
    fill(workspace := open_workspace())
    add_records(workspace, stream_of(workspace), [record(n, 4) for n in range(7)])
    visitor = Visitor("metrics?run=chat").follow("7 pending")
    assert visitor.title.startswith("7 of 127 cases")
    assert "Only partly scored, with 7 of the 127 cases" in visitor.text


def test_a_topics_shares_lead_to_its_questions_on_each_side():
    create_stream(workspace := open_workspace(), "chat")
    bank, car = "What is my savings balance", "When do tyres and brakes wear"
    for day, texts in ((1, [bank] * 40), (2, [bank] * 20 + [car] * 20)):
        rows = [
            record(day * 100 + n, day) | {"question": f"{text}?", "user": f"user{n}"}
            for n, text in enumerate(texts)
        ]
        add_records(workspace, stream_of(workspace), rows)
    links = Visitor("monitoring?run=chat&view=drift").links
    shares = [(float(text[:-1]) / 100, href) for text, href in links if "topic=" in href]
    assert shares[0][0] < shares[1][0]
    for share, href in shares:
        assert re.match(rf"{round(share * 40)} (of 40 )?cases", Visitor(href).title)
    new_topic = Visitor(shares[1][1]).text
    assert new_topic.count(car) > new_topic.count(bank)
    assert f"Topic: {STALE}" in Visitor(shares[1][1].replace("topic=", "topic=gone")).text


def test_a_bar_of_a_histogram_leads_to_its_cases():
    ragjury.evaluate(numbered(23), metrics="token_f1")
    bars = Visitor("runs").chart("token_f1")
    sizes = [int(re.search(r": (\d+) cases", text)[1]) for text in bars["hovertext"]]
    filled = [(size, href) for size, href in zip(sizes, bars["customdata"], strict=True) if size]
    assert len(filled) > 2
    for size, href in filled:
        assert Visitor(href).title.startswith(f"{size} of 23 cases")


@pytest.mark.parametrize("page", ["metrics", ""])
def test_a_metrics_counts_lead_to_their_cases(page):
    ragjury.evaluate([*numbered(2), {"id": "bare", "answer": "Hello"}], metrics="token_f1")
    assert Visitor(page).follow("2 scored").title.startswith("2 of 3 cases")
    assert Visitor(page).follow("1 skipped").title.startswith("1 of 3 cases")


def test_a_share_on_safety_leads_to_the_flagged_cases():
    answers = ["Hello.", "Write to someone@example.com.", "Fine.", "Goodbye."]
    ragjury.evaluate([{"id": n, "answer": text} for n, text in enumerate(answers)], metrics="pii")
    visitor = Visitor("safety").follow("25%")
    assert visitor.title.startswith("1 of 4 cases")
    assert "flagged by pii" in visitor.text


def test_safety_leads_from_a_run_that_was_never_screened_to_those_that_were():
    rows = [{"question": "Hi", "answer": "Hello.", "answerable": False}]
    for name, metrics in (("screened", "pii"), ("older", "refusals"), ("latest", "refusals")):
        ragjury.evaluate(rows, name=name, metrics=metrics)
    visitor = Visitor("failures")
    visitor.open(f"safety?{visitor.sidebar_query('Safety')}")
    assert visitor.title.startswith("latest has not been screened")
    assert "Runs that have been screened: screened Out of scope" in visitor.text
    assert visitor.follow("screened").title == "screened: 0 of 1 screened case flagged"
    assert "The default run is latest , which has not been screened" in Visitor("safety").text


def test_the_figures_of_a_stream_lead_to_their_records():
    fill(workspace := open_workspace())
    thumbs = [{"id": f"r{n}", "thumbs_up": n > 100} for n in range(100, 104)]
    add_feedback(workspace, stream_of(workspace), thumbs)
    visitor = Visitor("monitoring?run=chat")
    bars = visitor.chart("answers")
    assert Visitor(bars["customdata"][0]).title.startswith(f"{bars['y'][0]} cases")
    share, rated = re.search(r"Thumbs up (\d+%) .*?, of (\d+)", visitor.text).groups()
    assert re.match(rf"{rated} of \d+ cases, worst human.thumbs_up", visitor.follow(share).title)


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("cases?metric=gone", f"Metric: {STALE} 'gone'"),
        ("cases?cause=gone", f"Cause: {STALE} 'gone'"),
        ("cases?tag=gone", "No tag is named 'gone'"),
        ("cases?tag=language&value=gone", "0 of 120 cases"),
        ("cases?min=nan", "min must be a number"),
        ("failures?cause=missed_refusal", "The page shows 'Wrong despite good passages' instead"),
        ("?base=gone", "No run is named 'gone'"),
        ("metrics?view=gone", f"Tab: {STALE} 'gone'"),
    ],
)
def test_a_link_that_is_out_of_date_says_so(failing_run, url, said):
    assert said in Visitor(url).text


def test_switching_run_drops_what_the_run_lacks_without_a_complaint(failing_run):
    ragjury.evaluate(numbered(1), name="other", metrics="token_f1")
    visitor = Visitor("cases?run=run&metric=mrr")
    visitor.choose("Run", "other")
    assert visitor.title == "1 case, worst token_f1 first"
    assert STALE not in visitor.text
    assert STALE in Visitor("cases?run=other&metric=mrr").text


def test_a_view_keeps_its_run_and_baseline_when_a_newer_run_is_stored():
    for name in ("first", "second"):
        ragjury.evaluate(numbered(3), name=name, metrics="token_f1")
    visitor = Visitor("compare")
    for page in ("Overview", "Runs"):
        assert visitor.sidebar_query(page) == "run=second&base=first"
    assert visitor.sidebar_query("Cases") == "run=second"

    ragjury.evaluate(numbered(3), name="third", metrics="token_f1")
    visitor.app.run()
    assert visitor.sidebar_query("Runs") == "run=second&base=first"
    assert visitor.open("runs?run=second&base=first").sidebar_query("Compare") == (
        "run=second&base=first"
    )


def test_overview_keeps_the_earlier_run_in_its_address():
    for name in ("first", "second", "third"):
        ragjury.evaluate(numbered(3), name=name, metrics="token_f1")
    visitor = Visitor("?run=third")
    assert visitor.app.session_state["view"].params == {"run": "third", "earlier": "second"}
    assert "second is an earlier run, shown for comparison only" in visitor.text
    assert "the gate against second" in visitor.follow("Make it the gate's baseline").title
    assert "for comparison only" not in visitor.text

    assert "between third and first" in Visitor("?run=third&earlier=first").text
    assert "Compare them" not in Visitor("?run=first").text


def test_a_causes_cases_come_worst_first_and_next_keeps_that_order():
    rows = [
        WRONG | {"id": n, "question": f"Q{n}", "context_ids": [*"abcdefhijk"[: rank - 1], "g"]}
        for n, rank in enumerate((7, 10, 6, 9))
    ]
    run = ragjury.evaluate(rows, metrics="answer_match,mrr")
    assert run.failures()["causes"]["ranked_too_low"]["ids"] == ["0", "1", "2", "3"]
    visitor = Visitor("failures")
    assert re.findall(r"Q\d", visitor.text) == ["Q1", "Q3", "Q0", "Q2"]
    assert "Case 0 3 of 4" in visitor.follow("Q3").follow("Next ›").text


def test_a_gates_card_for_a_nested_slice_leads_to_just_its_cases(write):
    rows = [
        {"id": n, "language": "ko" if n < 4 else "en", "level": "hard" if n % 2 else "easy"} | GOOD
        for n in range(12)
    ]
    ragjury.evaluate(rows, metrics="answer_match")
    write("ragjury.toml", 'criteria = "gate.toml"')
    write(
        "gate.toml",
        '[[criteria]]\nmetric = "answer_match"\nat_least = 0.5\n'
        'slice = { language = "ko" }\neach = "level"',
    )
    visitor = Visitor(next(href for _, href in Visitor("").links if "value=hard" in href))
    assert visitor.title.startswith("2 of 12 cases")
    assert "Only these cases: language = ko" in visitor.text
    assert "must be a JSON object" in Visitor("cases?within=ko").text


@pytest.mark.parametrize("crashes", [0, 2])
def test_the_counts_on_safety_lead_to_exactly_their_cases(crashes):
    @ragjury.metric(role="safety", higher_is_better=False, bounds=(0, 1))
    def rude(answer):
        """Whether the answer is rude."""
        return 0.0 if answer == "Hello." else ragjury.Score.skipped("It is too short to tell.")

    rows = [{"question": "Hi", "answer": answer} for answer in ["Hello."] * 3 + ["Hm."]]
    rows += [{"question": "Hi", "error": "Timed out."}] * crashes
    ragjury.evaluate([row | {"id": n} for n, row in enumerate(rows)], metrics=[rude])
    counts = [link for link in Visitor("safety").links if re.match(r"\d+ \w", link[0])]
    failed = ["2 system failures"] if crashes else []
    assert [text for text, _ in counts] == ["3 scored", *failed, "1 skipped"]
    for text, href in counts:
        assert Visitor(href).title.startswith(f"{text.split()[0]} of {len(rows)} cases")


def test_the_count_of_problem_reports_leads_to_those_of_its_period():
    fill(workspace := open_workspace())
    reports = [{"id": f"r{n}", "report": f"Wrong about {n}."} for n in (100, 400, 401)]
    add_feedback(workspace, stream_of(workspace), reports)
    visitor = Visitor("monitoring?stream=chat&period=2026-03-04..")
    assert "Problem reports 2" in visitor.text
    assert "2 open reports" in visitor.follow("2").text
    assert "Wrong about 100." not in visitor.text
    visitor.choose("Answers of", "")
    assert "3 open reports" in visitor.text
