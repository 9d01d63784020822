"""How a file of ratings is read and what importing it did, in words and as terminal tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import RenderableType

from ragjury._features.review import RatingsImport, RatingsPlan
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers.ratings import IGNORED, RatingSheet, Use, point_in
from ragjury._records.rubric import Criterion, in_words
from ragjury._render.console import plain, table
from ragjury._render.review import describe_imported_sampling

_SHOWN_LABELS = 5
_SHOWN_ROWS = 10
_MAX_LISTED = 100
_FIELDS = {
    "id": "the case's id",
    "repeat": "the case's repeat",
    "value": "the rating",
    "comment": "a comment",
    "kind": "label, skip or ruling",
    "labelled_by": "person or model",
    "flagged": "the flag",
    "spans": "the marked spans",
    "wrong_steps": "the steps that went wrong",
    "seconds": "the seconds taken",
    "sampling": "how the answer was sampled",
    "inclusion_probability": "its chance of being drawn",
    "sample_design": "the design of the sample",
    "ignore": "left out",
}


def describe_use(text: str) -> str:
    """A column's use in words: `reviewers.Ann.criteria.tone` is "ratings by Ann on tone"."""
    use = Use.parse(text) or IGNORED
    if not use.is_qualified:
        words = _FIELDS.get(use.field, f"the {use.field}")
        return f"{words}, filled down" if use.fills_down else words
    if use.field == "reviewer":
        return f"the name of {use.reviewer}"
    parts = {"by": use.reviewer, "on": use.criterion, "of the run": use.run}
    noun = {"value": "ratings", "comment": "comments"}.get(use.field, use.field)
    return " ".join([noun, *(f"{word} {name}" for word, name in parts.items() if name)])


def describe_sheet(sheet: RatingSheet) -> str:
    """Where a file's rows were found."""
    source = sheet.table
    sentence = pluralize(len(source.rows), "row")
    if source.sheet is not None:
        sentence += f" in {short_repr(source.sheet)}"
    if source.header_row:
        sentence += f", under the header in row {source.header_row}"
    return f"{sentence}."


def describe_plan(plan: RatingsPlan) -> str:
    """Who rated what."""
    answers = pluralize(len({label.answer for label in plan.labels}), "answer")
    reviewers = f"{pluralize(len(plan.reviewers), 'reviewer')} ({format_list(plan.reviewers, 5)})"
    criteria = f", on {format_list(plan.criteria)}" if plan.criteria else ""
    return f"{reviewers} rated {answers} of {format_list(plan.runs)}{criteria}."


def describe_import(imported: RatingsImport) -> str:
    """How many ratings were read, and how many labels they made."""
    plan = imported.plan
    return (
        f"Read {pluralize(plan.ratings, 'rating')} by {pluralize(len(plan.reviewers), 'reviewer')} "
        f"into {short_repr(plan.queue)}. {_label_counts(imported)}"
    )


def describe_effect(preview: RatingsImport) -> str:
    """What an import would do to its queue."""
    return f"They go into the queue {short_repr(preview.plan.queue)}. {_label_counts(preview)}"


def _label_counts(imported: RatingsImport) -> str:
    return (
        "As labels, one per reviewer and answer: "
        f"{imported.new:,} new, {imported.changed:,} changed, {imported.unchanged:,} unchanged."
    )


def plan_notes(plan: RatingsPlan, *, for_page: bool = False) -> list[str]:
    """What was left out or assumed. A page has controls for the options, and shows the columns."""
    notes = plan.sheet.table.all_notes()
    if plan.error:
        return notes
    if not for_page:
        notes += _column_notes(plan.sheet)
    if plan.ratings_of_other_runs:
        notes.append(f"Left out {pluralize(plan.ratings_of_other_runs, 'rating')} of other runs.")
    notes += [text if for_page else f"{text} {option}".strip() for text, option in _assumed(plan)]
    if plan.empty_values:
        noun = "row" if plan.sheet.is_long else "cell"
        notes.append(f"Skipped {pluralize(plan.empty_values, noun)} with no value.")
    if plan.unrated_rows:
        notes.append(f"Skipped {_rows(plan.unrated_rows, 'with no rating')}.")
    if plan.unmatched_rows:
        notes.append(f"Left out {_rows(plan.unmatched_rows, 'whose answer is not stored')}.")
    if plan.superseded:
        ratings = pluralize(plan.superseded, "rating")
        notes.append(f"Left out {ratings} that the same reviewer gave again later.")
    if skips := sum(label.is_skip for label in plan.labels):
        notes.append(f"Read {pluralize(skips, 'label')} with no rating as skipped.")
    source = f"the queue {short_repr(plan.origin)}" if plan.origin else "the file"
    notes += [
        f"Kept the sampling from {source}: {describe_imported_sampling(draw)}."
        for draw in plan.restoration.draws
        if draw.method != "imported"
    ]
    return notes


def _rows(numbers: Sequence[int], which: str) -> str:
    listed = ", ".join(map(str, numbers[:_SHOWN_ROWS])) + (", …" if numbers[_SHOWN_ROWS:] else "")
    return f"{pluralize(len(numbers), 'row')} {which}: {listed}"


def _column_notes(sheet: RatingSheet) -> Iterator[str]:
    """What became of each column, unless it has the name of its field."""
    columns = defaultdict(list)
    for name, use in sheet.uses.items():
        if use == IGNORED or name.casefold() != str(use):
            columns[use].append(name)
    left_out = columns.pop(IGNORED, [])
    if columns:
        readings = (
            f"{format_list(names)} as {describe_use(str(use))}" for use, names in columns.items()
        )
        yield f"Read {'; '.join(readings)}. --map changes that."
    if left_out:
        count = pluralize(len(left_out), "column")
        yield f"Left out {count}: {format_list(left_out, _MAX_LISTED)}."


def _assumed(plan: RatingsPlan) -> Iterator[tuple[str, str]]:
    """Each thing that the file left open, with the option that settles it."""
    sheet, matching = plan.sheet, plan.matching
    if matching.found_runs:
        sign = "answers" if sheet.holder_of("answer") else "cases"
        text = (
            f"The file names no run. Its {sign} were found in {format_list(matching.found_runs)}."
        )
        yield text, "--run names the run."
    if matching.key:
        reason = "since the ids do not match" if sheet.holder_of("id") else "with no id"
        yield f"The cases were found by the text of {short_repr(matching.key)}, {reason}.", ""
    if plan.assumed_reviewer:
        text = (
            f"The file names no reviewer, so they are called {short_repr(plan.assumed_reviewer)}."
        )
        yield text, "--reviewer gives their name."
    if plan.assumed_criterion:
        text = f"The file names no criterion, so it is {short_repr(plan.assumed_criterion)}."
        yield text, "--criterion gives its name."
    has_raters = len({sheet.uses[name].reviewer for name in sheet.rating_columns}) > 1
    if has_raters and (column := sheet.holder_of("comment")):
        yield f"{short_repr(column)} names no reviewer, so each label of its row has it.", ""
    yield from map(_guessed, plan.guessed_criteria)


def _guessed(criterion: Criterion) -> tuple[str, str]:
    name = criterion.name
    if points := criterion.points:
        text = f"Assumed that {name} is a scale from {points[0]} to {points[-1]}."
        return text, "--scale sets its ends."
    if criterion.options and all(map(point_in, criterion.options)):
        return f"Assumed that the values of {name} are categories.", "--scale makes them a scale."
    if criterion.options:
        chosen, other = map(short_repr, criterion.options)
        text = f"Every rating of {name} is {chosen}, so its other option is called {other}."
        return text, "--rubric sets its options."
    return f"Assumed that {name} is free text.", "--rubric sets its type."


def example_of(sheet: RatingSheet, column: str) -> str:
    """A column's first value, on one line."""
    cells = sheet.survey.sample(column)
    cell = cells[0] if cells else ""
    text = f"{cell:.15g}" if isinstance(cell, float) else str(cell)
    return " ".join(text[:200].split())


def first_labels(plan: RatingsPlan) -> list[dict[str, str]]:
    """The first labels as they would be stored, in words."""
    return [
        {
            "case": label.answer.case_id
            + ("" if label.answer.repeat is None else f", repeat {label.answer.repeat}"),
            "reviewer": label.reviewer,
            "ratings": "; ".join(
                f"{name}: {in_words(value)}" for name, value in label.answers.items()
            )
            or "none",
            "comment": next((row.comment for row in label.rows if row.comment), ""),
        }
        for label in plan.labels[:_SHOWN_LABELS]
    ]


def plan_tables(preview: RatingsImport) -> list[RenderableType]:
    """What `review import --dry-run` prints."""
    plan = preview.plan
    sheet = plan.sheet
    rows = (
        (name, describe_use(str(use)), example_of(sheet, name)[:60])
        for name, use in sheet.uses.items()
    )
    parts: list[RenderableType] = [
        plain(f"{sheet.table.name}: {describe_sheet(sheet)}"),
        table(["Column", "Read as", "First value"], [], rows),
    ]
    if plan.error is None:
        shown = ([text[:110] for text in label.values()] for label in first_labels(plan))
        labels = table(["Case", "Reviewer", "Ratings", "Comment"], [], shown)
        ready = f"It has {pluralize(plan.ratings, 'rating')}: {describe_plan(plan)}"
        parts += [labels, plain(ready), plain(describe_effect(preview))]
    return [*parts, plain("Nothing was stored.")]


def _account(plan: RatingsPlan) -> dict[str, Any]:
    return {
        "queue": plan.queue,
        "ratings": plan.ratings,
        "runs": plan.runs,
        "reviewers": plan.reviewers,
        "criteria": plan.criteria,
        "columns": {name: str(use) for name, use in plan.sheet.uses.items()},
        "notes": plan_notes(plan),
        "warnings": [str(warning) for warning in plan.sheet.table.warnings],
    }


def plan_to_dict(preview: RatingsImport) -> dict[str, Any]:
    """The JSON of `review import --dry-run`."""
    error = preview.plan.error
    return import_to_dict(preview) | {"error": str(error) if error else None}


def import_to_dict(imported: RatingsImport) -> dict[str, Any]:
    """The JSON of `review import`."""
    counts = {"new": imported.new, "changed": imported.changed, "unchanged": imported.unchanged}
    return _account(imported.plan) | counts
