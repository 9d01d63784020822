"""A team whose standard the judge does not know at first, and a judge that reads its prompt.

The team rejects an answer that hedges, even if it is right. The judge accepts those, unless its
instructions speak of hedges.
"""

from collections import Counter

import ragjury
from ragjury._records.rubric import Rubric

RUBRIC = Rubric(
    name="Sendable",
    guidelines="Go by the reference.",
    criteria=[{"name": "good", "type": "yes_no", "question": "Would you send it?"}],
)
KINDS = ["right", "hedged", "wrong", "right", "hedged"]


def rows(size=100):
    answers = {
        "right": "It is river{}.",
        "hedged": "It is probably river{}.",
        "wrong": "No idea {}.",
    }
    return [
        {
            "id": f"t{n}",
            "question": f"Which river is town{n} on?",
            "reference": f"river{n}",
            "answer": answers[KINDS[n % 5]].format(n),
            "contexts": [f"Sheep graze hill{n}.", f"Town{n} lies on river{n}."],
        }
        for n in range(size)
    ]


def rating(n, run="run", reviewer="One"):
    kind = KINDS[n % 5]
    comment = f"Reject a hedge. (note{n})" if kind == "hedged" else f"(note{n})"
    label = {"criterion": "good", "value": kind == "right", "comment": comment}
    return {"run": run, "id": f"t{n}", "reviewer": reviewer, **label}


def labelled_run(size=100):
    """Store the run "run", with the team's labels in the queue "q"."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.review import import_ratings

    run = ragjury.evaluate(rows(size), name="run", metrics="exact_match")
    import_ratings(open_workspace(), [rating(n) for n in range(size)], "q", rubric=RUBRIC)
    return run


def instructions_of(call):
    return call.body["messages"][0]["content"].partition("Reply with one JSON")[0]


def attentive(call):
    """Follow the instructions, and rewrite them by adding the reviewers' commonest comment."""
    given = call.given
    if call.kind == "Rewrite":
        comments = [text for case in given["disagreements"] for text in case["people_commented"]]
        ((rule, _),) = Counter(text.partition(" (")[0] for text in comments).most_common(1)
        return {"reasoning": "They say so.", "instructions": f"{given['instructions']}\n{rule}"}
    if "probably" in given["answer"] and "hedge" in instructions_of(call):
        return {"reasoning": "It hedges.", "verdict": False}
    return stubborn(call)


def stubborn(call):
    """Take no notice of any instructions or examples."""
    if call.kind == "Rewrite":
        return {"reasoning": "Perhaps.", "instructions": f"{call.given['instructions']} Be fair."}
    is_right = call.given["reference_answers"][0] in call.given["answer"]
    return {"reasoning": f"It {'has' if is_right else 'lacks'} the river.", "verdict": is_right}
