"""Live runs with repeats, conversations and the tags that a target is sent."""

from collections import Counter
from itertools import count
from pathlib import Path

import pytest

import ragjury
from ragjury import InputError, ServiceError
from ragjury._core.workspace import open_workspace
from ragjury._features.runs.jobs import submit_live_run
from ragjury._worker.loop import work_once
from tests.support.live import echo_cases, stored_cases
from tests.support.live_server import serving

TURNS = [
    {"id": f"{name}{n}", "question": f"{name}{n}?", "reference": "x", "conversation_id": name}
    for n in (1, 2, 3)
    for name in "ab"
]


def stopping_at(answers):
    def progress(done, total):
        if done == answers:
            raise KeyboardInterrupt

    return progress


def said(history):
    return [message["content"] for message in history or ()]


@pytest.mark.slow
def test_each_repeat_is_a_call_of_its_own_and_resumes_as_one(database):
    asked = Counter()

    def system(question):
        asked[question] += 1
        return question if asked[question] != 2 else "wrong"

    with pytest.raises(KeyboardInterrupt):
        ragjury.run(echo_cases(2), system, repeats=3, progress=stopping_at(3))
    reports = []
    run = ragjury.run(echo_cases(2), system, repeats=3, progress=lambda *at: reports.append(at))
    assert (asked, reports[0]) == ({"Say 0": 3, "Say 1": 3}, (4, 6))
    assert [(case.id, case.repeat, case.answer == "wrong") for case in stored_cases(run)] == [
        (case_id, repeat, repeat == 1) for case_id in ("n0", "n1") for repeat in range(3)
    ]
    assert (len(run), run.provenance["repeats"], run.provenance["dataset"]) == (6, 3, "golden@1")

    once = ragjury.run(echo_cases(2), system, repeats=1)
    assert [case.repeat for case in stored_cases(once)] == [None, None]
    assert ("repeats" in once.provenance, once.provenance["dataset"]) == (False, "golden@1")


@pytest.mark.slow
def test_repeats_from_the_command_line_the_settings_and_a_job(cli, write):
    cli("dataset", "import", write("g.jsonl", echo_cases(2)))
    write("ragjury.toml", '[targets.echo]\nfunction = "textwrap:dedent"\nrepeats = 2')
    cli("run", "--golden=g", "--target=echo", "--name=set", "--by=repeat")
    cli("run", "--golden=g", "--target=echo", "--name=flag", "--repeats=3")
    submit_live_run(open_workspace(), "echo", "g", "job", robustness=False, repeats=4)
    work_once(open_workspace())
    assert [len(ragjury.load_run(name)) for name in ("set", "flag", "job")] == [4, 6, 8]
    for repeats in (0, -1, 1001):
        result = cli("run", "--golden=g", "--target=echo", f"--repeats={repeats}", status=2)
        assert "from 1 to 1,000" in result.stderr


@pytest.mark.slow
def test_each_variation_is_repeated_and_shows_the_history_that_it_sent():
    golden = [turn | {"question": f"Where is {turn['id']}?"} for turn in TURNS[:4]]
    options = {"repeats": 2, "robustness": True, "name": "r"}
    ragjury.run(golden, lambda question, history: " ".join([*said(history), question]), **options)
    cases = stored_cases(ragjury.load_run("r~typos"))
    assert len(cases) == 8
    for case in cases:
        assert case.answer == " ".join([*said(case.history), case.tags["asked_as"]])


@pytest.mark.slow
def test_a_conversation_is_played_with_the_systems_own_answers(database):
    numbers = count()
    calls = []

    def system(question, history, thread_id):
        answer = f"answer {next(numbers)}"
        calls.append((thread_id, answer, said(history)))
        history.clear()
        return answer

    version = ragjury.run(TURNS, lambda question: "x", name="alone").provenance["dataset"]
    run = ragjury.run(TURNS, system, repeats=2, concurrency=4, name="played")
    cases = {(case.id, case.repeat): case for case in stored_cases(run)}
    sent = {answer: (thread_id, history) for thread_id, answer, history in calls}
    threads = set()
    for name in "ab":
        for repeat in (0, 1):
            first, second, third = (cases[f"{name}{n}", repeat] for n in (1, 2, 3))
            history = [first.question, first.answer, second.question, second.answer]
            assert said(third.history) == sent[third.answer][1] == history
            assert first.history is None
            (thread_id,) = {sent[case.answer][0] for case in (first, second, third)}
            threads.add(thread_id)
    assert (len(threads), run.provenance["dataset"]) == (4, version)
    assert "takes no history" in " ".join(ragjury.load_run("alone").notes)
    assert ragjury.compare("alone", "played").verdict


def test_a_turn_with_a_golden_history_keeps_it_unless_the_user_asks_otherwise():
    history = [{"role": "user", "content": "a1?"}, {"role": "assistant", "content": "gold"}]
    golden = [TURNS[0], TURNS[2] | {"history": history}, TURNS[4]]
    with serving(lambda body, _: {"answer": "|".join(said(body.get("history"))) or "own"}) as url:
        as_given = stored_cases(ragjury.run(golden, url))
        played = stored_cases(ragjury.run(golden, url, own_history=True))
    assert [case.answer for case in as_given] == ["own", "a1?|gold", "a1?|gold|a2?|a1?|gold"]
    assert (played[1].answer, said(played[1].history)) == ("a1?|own", ["a1?", "own"])


def test_a_failed_turn_ends_its_conversation():
    asked = []

    def system(question, history):
        asked.append(question)
        return 1 / 0 if question == "a2?" else "x"

    run = ragjury.run(TURNS, system)
    errors = {case.id: case.error for case in stored_cases(run) if case.error}
    assert (sorted(errors), "a3?" in asked) == (["a2", "a3"], False)
    assert "not asked" in errors["a3"]
    assert "1 turn after a failed one" in " ".join(run.notes)
    with serving(lambda *_: 401) as url, pytest.raises(ServiceError):
        ragjury.run(TURNS[::2], url)


@pytest.mark.parametrize("kind", ["plain", "masked", "remembers"])
def test_a_conversation_resumes_or_begins_again(kind):
    calls = []

    def plain(question, history):
        calls.append((question, said(history)))
        return "kim@example.com"

    def remembers(question, history, thread_id):
        return plain(question, history)

    target = remembers if kind == "remembers" else plain
    options = {"mask_pii": kind == "masked"}
    with pytest.raises(KeyboardInterrupt):
        ragjury.run(TURNS, target, progress=stopping_at(4), **options)
    calls.clear()
    ragjury.run(TURNS, target, **options)
    assert [question for question, _ in calls] == ["b1?", "b2?", "b3?"][kind == "plain" :]
    assert calls[-1][1] == ["b1?", "kim@example.com", "b2?", "kim@example.com"]
    stored = b"".join(path.read_bytes() for path in Path(".ragjury").iterdir())
    assert (b"kim@example.com" in stored) == (kind != "masked")


TAGGED = [
    {"question": "A?", "truth": "x", "tenant": "acme", "profile": {"age": 7, "plan": "pro"}},
    {"question": "B?", "truth": "y", "other": "z"},
]


def test_a_target_gets_the_tags_that_the_user_names_and_no_others(cli, write):
    got = []

    def system(question, **others):
        got.append(others)
        return "x"

    ragjury.run(TAGGED, system)
    ragjury.run(TAGGED, system, send_tags=["tenant", "profile"])
    ragjury.run(TAGGED[:1], system, send_tags="profile.age")
    assert got == [
        {},
        {},
        {"tenant": "acme", "profile": {"age": "7", "plan": "pro"}},
        {"tenant": None, "profile": None},
        {"profile": {"age": "7"}},
    ]

    got.clear()
    command = ["run", "--golden", write("g.jsonl", TAGGED[:1]), "--send-tag=tenant"]
    with serving(lambda body, _: got.append(body) or {"answer": "x"}) as url:
        cli(*command, "--target", url)
        cli(*command, "--target", url, '--request={"q": "{question}", "org": "{tenant}"}')
        result = cli(*command, "--target", url, '--request={"q": "{question}"}', status=2)
    assert got == [{"question": "A?", "tenant": "acme"}, {"q": "A?", "org": "acme"}]
    assert "that tag is not sent" in result.stderr


@pytest.mark.parametrize(
    ("tag", "message"),
    [
        ("reference", "holds what is expected"),
        ("truth", "holds what is expected"),
        ("tennant", "tenant"),
        ("history", "name is taken"),
        ("other", "cannot be called with a question and 'other'"),
    ],
)
def test_a_tag_that_cannot_be_sent_is_refused(tag, message):
    with pytest.raises(InputError, match=message):
        ragjury.run(TAGGED, lambda question: "x", send_tags=tag)
