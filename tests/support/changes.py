"""Runs of one set of yes/no questions, and reviewers who know the right answer."""

import ragjury
from tests.support.reviewing import Reviewer


def answered(name, is_right, cases=40, **fields):
    """Store a run whose answer to case `n` is right if `is_right(n)`."""
    rows = [
        {"id": f"n{n}", "question": f"Question {n}?", "reference": "yes"}
        | {"answer": "yes" if is_right(n) else "no"}
        | {field: value(n) for field, value in fields.items()}
        for n in range(cases)
    ]
    return ragjury.evaluate(rows, name=name, metrics="exact_match")


def label(workspace, queue="q", count=None, name="One", **others):
    """Give a thumb up to the right answers among the next `count` items. Returns the items' ids."""
    reviewer, done = Reviewer(workspace, name, queue), []
    while reviewer.leased and len(done) != count:
        items = reviewer.leased[: None if count is None else count - len(done)]
        answers = [reviewer.reply["items"][item]["sides"][0]["answer"] for item in items]
        reviewer.send(
            *(
                {"item": item, "answers": {"thumbs_up": answer == "yes"}, **others}
                for item, answer in zip(items, answers, strict=True)
            )
        )
        done += items
    return done
