"""A team's work, done with the release, which leaves some of everything in its store."""

import json
from unittest import mock

import ragjury
from tests.compatibility.recorder import private_calls, sample_data
from tests.compatibility.using import (
    INTERRUPTED_RUN,
    INVITATION,
    STREAM_TOKEN,
    interrupting,
    run_command,
)

METRICS = "token_f1,exact_match,mrr,recall@5,context_adherence,latency_p95_ms,labels"
# By a queue's name: the options of each draw, and how many of its items are then labelled.
SAMPLED_QUEUES = {
    "all": [("", 24)],
    "random half done": [("--sample 16", 10)],
    "stratified": [("--sample 12 --stratify region", 12)],
    "worst": [("--sample 6 --lowest token_f1", 6)],
    "filtered": [("--where region=north", 10)],
    "filtered sample": [("--where region=north --sample 10", 10)],
    # A later draw takes the picked items in, after which only the queue knows that it had any.
    "worst then all half done": [("--sample 6 --lowest token_f1", 6), ("", 6)],
    "filtered then all half done": [("--where region=남부", 8), ("", 4)],
    "random then worst half done": [("--sample 16", 10), ("--sample 6 --lowest token_f1", 0)],
    "worst then random": [("--sample 4 --lowest token_f1", 4), ("--sample 12", 12)],
}


def do(line, status=0):
    result = run_command(line)
    assert result.exit_code == status, f"{line}: {result.output}"


def fill_store():
    _store_runs()
    _label()
    _improve_a_judge()
    _edit_dataset()
    _log_traffic()
    _invite()
    do("diagnose store")
    _tune()
    _leave_work_unfinished()


def _store_runs():
    do("dataset import golden.jsonl --name towns --note 'The first towns'")
    for run in ("base", "candidate"):
        do(f"evaluate {run}.jsonl --golden towns --metrics {METRICS}")
    do("evaluate base.jsonl --golden towns --name first-try --metrics mrr --param k=1 --note Try")
    do("rename first-try tried")
    do("dataset set towns --baseline base")
    do("archive tried")
    do("preview base.jsonl --golden golden.jsonl --map region=tag --save-mapping towns")
    # A few more questions, so that a judge has enough labels to learn from.
    more = [
        sample_data.golden_case(n) | sample_data.output(n % 24, n % 2) | {"id": f"t{n}"}
        for n in range(40)
    ]
    ragjury.evaluate(more, name="more", metrics="mrr")
    do("evaluate risky.jsonl --metrics pii,jailbreak_heuristic,refusals")
    do("evaluate every_field.jsonl --name judged --metrics faithfulness,token_f1 --yes")
    do("score judged --rubric rubric.toml --yes")
    do(
        "run --golden towns --target town_guide:answer --name live --param top_k=1 --metrics mrr "
        "--robustness"
    )


def _rating(shown):
    return 2 if "Dragons" in json.dumps(shown) else 5


def _label_items(queue, reviewer, amount, label_of):
    """Returns the ids of the items that were labelled."""
    labelled = []
    waiting = private_calls.send_labels(queue, reviewer)
    while waiting and len(labelled) < amount:
        item, shown = next(iter(waiting.items()))
        waiting = private_calls.send_labels(queue, reviewer, [{"item": item} | label_of(shown)])
        labelled.append(item)
    private_calls.leave_queue(queue, reviewer)
    return labelled


def _full_label(shown):
    is_invented = _rating(shown) < 3
    answers = {"rating": _rating(shown), "invented": is_invented, "tone": "plain"}
    if not is_invented:
        return {"answers": answers, "duration_ms": 1500}
    answers |= {"faults": ["wrong", "long"], "remark": 'It\'s "made up"; 지어낸 답 \\ 🐉'}
    return {"answers": answers, "comment": "No dragons\nin the passage", "spans": [[0, 7]]}


def _label():
    for queue, draws in SAMPLED_QUEUES.items():
        for options, amount in draws:
            do(f"review create '{queue}' --run base --rubric quick_rating {options}")
            _label_items(
                queue, "reviewer-a", amount, lambda shown: {"answers": {"rating": _rating(shown)}}
            )

    do("review create random --run base --rubric rubric.toml --sample 14 --overlap 2 --seed 3")
    _label_items("random", "reviewer-a", 14, _full_label)
    disputed, withdrawn, skipped, *_ = _label_items("random", "reviewer-b", 13, _full_label)
    dissent = {"rating": 3, "invented": False, "tone": "florid"}
    changes = [
        {"item": disputed, "amends": True, "answers": dissent, "flagged": True},
        {"item": withdrawn, "state": "withdrawn"},
        {"item": skipped, "state": "withdrawn"},
        {"item": skipped, "state": "skipped"},
    ]
    private_calls.send_labels("random", "reviewer-b", changes)
    private_calls.leave_queue("random", "reviewer-b")
    private_calls.adjudicate("random", disputed, {"rating": 4, "tone": "plain"}, "Talked it over")

    do("review create pairs --run base --run candidate --mode pairs --sample 8")
    _label_items("pairs", "reviewer-a", 8, lambda shown: {"answers": {"preference": "A"}})
    do("review create passages --run base --mode passages --sample 4")
    _label_items("passages", "reviewer-b", 3, lambda shown: {"answers": {"passage_relevance": 2}})
    do("review create unlabelled --run candidate --rubric quick_rating --sample 4")
    do("review import ratings.jsonl --queue imported --scale 1-5")
    private_calls.rate_case("base", "t1", 4, "Picked by hand")
    do("calibrate --queue imported")


def _improve_a_judge():
    do("review create teaching --run more --rubric quick_rating")
    _label_items(
        "teaching", "reviewer-a", 40, lambda shown: {"answers": {"rating": _rating(shown)}}
    )
    do("judge create rater --queue teaching")
    do("judge measure rater --yes")
    do("judge measure rater --test --yes")
    first, second, *_ = ragjury.judges.disagreements("rater").to_frame().index
    do(f"judge add-example rater {first}")
    do(f"judge dispute rater {second}")
    do("score candidate --metrics judge.rater --sample 4 --yes")
    do("judge pairwise base candidate --sample 4 --yes")


def _edit_dataset():
    private_calls.edit_draft(
        "towns", sample_data.golden_case(24), {"id": "t1", "reference": "the river1"}, "t2"
    )
    private_calls.publish_draft("towns", "One more town")
    added = {"id": "draft", "question": "Which bridge is still a draft?"}
    private_calls.edit_draft(
        "towns", added, {"id": "t3", "reference": "an unpublished river"}, "t4"
    )


def _with_secret(secret, line):
    """A stored hash must be of a text that is plainly no real secret."""
    with mock.patch("secrets.token_urlsafe", return_value=secret):
        do(line)


def _log(name, numbers):
    stream = ragjury.Stream(name)
    for n in numbers:
        stream.log(**sample_data.logged_record(n))
    assert stream.flush()
    return stream


def _log_traffic():
    _with_secret("unused", "stream create spent --metrics mrr,faithfulness --budget 0.0004")
    _log("spent", range(6))
    _with_secret(
        STREAM_TOKEN.removeprefix("rj_"),
        "stream create chat --metrics context_adherence,latency_p95_ms --mask-pii "
        "--track 'context_adherence>=0.9'",
    )
    chat = _log("chat", range(20))
    for n in range(8):
        chat.feedback(f"t{n}", thumbs_up=n % 3 > 0, clicked=f"town{n}")
    chat.feedback("t0", report="There are no dragons here")
    chat.feedback("t3", report="Still open")
    assert chat.flush()
    private_calls.score_streams()
    first_report = json.loads(run_command("stream reports chat --json").stdout)["reports"][-1]
    do(f"stream resolve chat {first_report['report']} --comment Mended")


def _invite():
    _with_secret(INVITATION, "people invite admin-a --role admin")
    do("people invite reviewer-b --email reviewer-b@example.com")
    do("people revoke reviewer-c")


def _tune():
    do("tune study.toml")
    with interrupting("study"):
        do("tune interrupted_study.toml", status=130)


def _leave_work_unfinished():
    with interrupting("run"):
        do(INTERRUPTED_RUN, status=130)
    _log("chat", range(20, 24))
    private_calls.queue_scoring("candidate", ["rouge_l"])
    private_calls.queue_run("guide", "towns@1", "queued run")
    private_calls.queue_generation(sample_data.CORPUS, "generated", size=2)
    private_calls.queue_drill("towns", ["writes"])
