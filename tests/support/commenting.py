"""A run whose answers have comments."""

import ragjury
from tests.support.samples import numbered

SOURCES = ["No source is cited.", "The sources are not cited", "Cites no source.", "Cite a source!"]
LENGTH = ["Far too long.", "Too long and wordy", "too LONG"]
KOREAN = ["날짜가 틀렸다", "날짜를 틀렸습니다"]
ONE_OFF = "Mentions <b>penguins</b> for $5."
TEXTS = [*SOURCES, *LENGTH, *KOREAN, ONE_OFF]


def comment(texts, *, first=0, reviewer="One", queue="q", value=2):
    """Import a rating with each text as its comment, on the cases from the `first` on."""
    rows = [
        {"id": f"n{n:03}", "criterion": "rating", "value": value, "comment": text}
        for n, text in enumerate(texts, first)
    ]
    ragjury.import_ratings(rows, queue, run="run", rubric="quick_rating", reviewer=reviewer)


def commented_run(size=20):
    """Make the run "run", with `TEXTS` on its first cases in the queue "q"."""
    run = ragjury.evaluate(numbered(size), metrics="token_f1")
    comment(TEXTS)
    return run


def theme_of(text):
    """The name of the theme of the comment that has this text."""
    return next(each.theme for each in ragjury.review.comments().comments if each.text == text)


def number_of(text):
    return next(each.number for each in ragjury.review.comments().comments if each.text == text)
