"""Comments and their themes in words, in terminal tables and as JSON."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from rich.console import RenderableType

from ragjury._features.comments import Complaint, Complaints, Grouped, ThemeCriterion, count_themes
from ragjury._features.review import ItemContent
from ragjury._formatting import pluralize
from ragjury._records.review import Comment, Theme
from ragjury._render.console import Document, note_lines, plain, table
from ragjury._render.judges import work_note


def quoted(theme: Theme) -> str:
    """A theme's name, in quotation marks."""
    return f"“{theme.name}”"


def signature(comment: Comment) -> str:
    """Who wrote a comment, and where unless that was on a label."""
    author = f"{comment.reviewer} (model)" if comment.by_model else comment.reviewer
    doing = {"label": None, "skip": "skipping", "adjudication": "adjudicating"}[comment.kind]
    return ", ".join(filter(None, [author, doing, comment.criterion and f"on {comment.criterion}"]))


def headline(comments: Sequence[Comment]) -> str:
    """How many comments there are, and their commonest theme."""
    if not comments:
        return "No comments"
    counted = pluralize(len(comments), "comment")
    counts = count_themes(comments)
    if not counts:
        return f"{counted}, in no theme yet"
    if len(counts) > 1 and counts[0].items == counts[1].items:
        return f"{counted}, in {len(counts):,} themes"
    return f"{counted}, most often {quoted(counts[0].theme)}"


def comments_document(comments: Sequence[Comment], contents: Mapping[int, ItemContent]) -> Document:
    """What `ragjury review comments` gives."""
    listed = [_comment(comment, contents[comment.item_id]) for comment in comments]
    parts: list[RenderableType] = [plain(pluralize(len(comments), "comment"), "bold")]
    if comments:
        rows = [
            [
                comment.number,
                " and ".join(contents[comment.item_id].runs),
                contents[comment.item_id].case.id,
                signature(comment),
                comment.theme.name if comment.theme else "",
                comment.text,
            ]
            for comment in comments
        ]
        parts.append(table(["Number", "Run", "Case", "Reviewer", "Theme", "Comment"], [], rows))
    return Document({"comments": listed}, parts)


def _comment(comment: Comment, content: ItemContent) -> dict[str, Any]:
    rival = content.runs[1] if len(content.runs) > 1 else None
    return {
        "run": content.runs[0] or None,
        "id": content.case.id,
        "reviewer": comment.reviewer,
        "text": comment.text,
        "theme": comment.theme.name if comment.theme else None,
        "number": comment.number,
        "queue": comment.queue,
        "item": comment.item_id,
        "kind": comment.kind,
        "criterion": comment.criterion,
        "by_model": comment.by_model,
        "question": content.case.question,
        "answer": content.case.answer,
        "repeat": content.case.repeat,
        "rival_run": rival,
        "passage_rank": content.item.passage_rank,
    }


def themes_document(comments: Sequence[Comment], grouped: Grouped | None = None) -> Document:
    """What `ragjury theme list` gives, and `ragjury theme group` after its grouping."""
    counts = count_themes(comments)
    ungrouped = sum(comment.placement is None for comment in comments)
    alone = sum(comment.theme is None for comment in comments) - ungrouped
    summary = describe_grouping(grouped) if grouped else headline(comments)
    themes = [
        _theme(count.theme) | {"items": count.items, "comments": len(count.comments)}
        for count in counts
    ]
    parts: list[RenderableType] = [plain(summary, "bold")]
    if counts:
        rows = [
            [count.theme.name, marks(count.theme), f"{count.items:,}", f"{len(count.comments):,}"]
            for count in counts
        ]
        parts.append(table(["Theme", ""], ["Items", "Comments"], rows))
    parts += map(plain, _without_theme(ungrouped, alone, "`ragjury theme group` groups them."))
    content = {
        "summary": summary,
        "themes": themes,
        "comments": len(comments),
        "ungrouped": ungrouped,
        "without_theme": alone,
        "usage": asdict(grouped.spent.usage) if grouped and grouped.spent else None,
    }
    error = None
    if grouped and grouped.unanswered and not (grouped.spent and grouped.spent.is_over_budget):
        error = f"The judge failed on {pluralize(grouped.unanswered, 'comment')}. Try again."
    return Document(content, parts, error=error)


def _theme(theme: Theme) -> dict[str, Any]:
    return {"name": theme.name, "is_complaint": theme.is_complaint, "is_kept": theme.is_kept}


def marks(theme: Theme) -> str:
    """What sets a theme apart from one that a grouping has just made, if anything does."""
    words = ["" if theme.is_complaint else "no complaint", "kept" if theme.is_kept else ""]
    return ", ".join(filter(None, words))


def _without_theme(ungrouped: int, alone: int, remedy: str = "") -> list[str]:
    sentences = []
    if ungrouped:
        sentences.append(f"Not grouped yet: {pluralize(ungrouped, 'comment')}. {remedy}".strip())
    if alone:
        sentences.append(f"In no theme: {pluralize(alone, 'comment')}.")
    return sentences


def describe_grouping(grouped: Grouped) -> str:
    """Say what a grouping did, and what it took of the judge."""
    sentences = []
    if grouped.placed:
        new = f", and made {pluralize(grouped.new_themes, 'theme')}" if grouped.new_themes else ""
        sentences.append(f"Grouped {pluralize(grouped.placed, 'comment')}{new}.")
    if grouped.alone:
        sentences.append(f"Found no theme for {pluralize(grouped.alone, 'comment')}.")
    if grouped.unanswered:
        sentences.append(f"The judge did not sort {pluralize(grouped.unanswered, 'comment')}.")
    sentences = sentences or ["No comment was waiting to be grouped."]
    return " ".join([*sentences, work_note(grouped.spent)] if grouped.spent else sentences)


def describe_renaming(theme: Theme) -> str:
    """Say that a theme has its new name."""
    return f"The theme is now named {quoted(theme)}."


def describe_merge(name: str, into: Theme) -> str:
    """Say that one theme has gone into another."""
    return f"Merged “{name}” into {quoted(into)}."


def describe_marking(theme: Theme) -> str:
    """Say whether a theme now counts as a complaint."""
    return f"{quoted(theme)} {'counts' if theme.is_complaint else 'does not count'} as a complaint."


def describe_move(count: int, to: Theme | None) -> str:
    """Say where some comments have gone."""
    return f"Moved {pluralize(count, 'comment')} to {quoted(to) if to else 'no theme'}."


def change_document(theme: Theme | None, summary: str) -> Document:
    """What a command that corrects a theme gives."""
    return Document({"summary": summary, "theme": theme and theme.name}, [plain(summary)])


def describe_criterion(made: ThemeCriterion) -> str:
    """Say which rubric has a theme's criterion now, and how to get labels for it."""
    rubric = f"Version {made.version} of {made.rubric}"
    has = "has the new criterion" if made.is_new else "already has the criterion"
    sentences = [f"{rubric} {has} {made.criterion.name}."]
    if made.judge:
        sentences.append(f"The new judge scores it as the metric judge.{made.judge}.")
        sentences.append("To measure the judge, label a new queue with that rubric.")
    else:
        sentences.append("A new queue with that rubric asks it; existing queues do not.")
    return " ".join(sentences)


def criterion_document(made: ThemeCriterion) -> Document:
    """What `ragjury theme criterion` and `ragjury theme judge` give."""
    summary = describe_criterion(made)
    content = {
        "summary": summary,
        "theme": made.theme.name,
        "criterion": made.criterion.name,
        "question": made.criterion.question,
        "rubric": made.rubric,
        "version": made.version,
        "judge": made.judge,
    }
    return Document(content, [plain(summary), plain(f"It asks: {made.criterion.question}")])


def complaints_title(complaints: Complaints) -> str:
    """The commonest complaint about a run's answers, for a run that has comments."""
    comments = pluralize(len(complaints.comments), "comment")
    if not complaints.themes:
        if complaints.ungrouped:
            return f"Reviewers left {comments}, with no theme of complaint yet"
        return f"No complaint recurs in the reviewers' {comments}"
    first, *others = complaints.themes
    if others and others[0].distinct_cases == first.distinct_cases:
        return f"No one complaint is the commonest in the reviewers' {comments}"
    return f"The reviewers' commonest complaint is {quoted(first.theme)}"


def complaints_notes(complaints: Complaints, remedy: str = "") -> list[str]:
    """What the counts of a run's complaints rest on, and what they leave out."""
    sentences = [
        f"Shares are of the {pluralize(complaints.reviewed, 'reviewed answer')}. "
        "A fault that nobody wrote down is not counted."
    ]
    if complaints.close_second:
        sentences.insert(0, f"{quoted(complaints.close_second)} may be as common as the first.")
    if complaints.has_chosen_answers:
        sentences.append(
            "Not all of those answers were drawn at random, so the shares are not the run's."
        )
    if complaints.by_models == len(complaints.comments):
        sentences.append("All these comments are model-labelled.")
    elif complaints.by_models:
        sentences.append(f"Model-labelled: {pluralize(complaints.by_models, 'comment')}.")
    return sentences + _without_theme(complaints.ungrouped, complaints.alone, remedy)


def complaints_content(complaints: Complaints) -> dict[str, Any]:
    """The value of the key `comments` in `ragjury failures --json`."""
    has_comments = bool(complaints.comments)
    return {
        "summary": complaints_title(complaints) if has_comments else None,
        "reviewed": complaints.reviewed,
        "count": len(complaints.comments),
        "ungrouped": complaints.ungrouped,
        "without_theme": complaints.alone,
        "themes": [_complaint(each) for each in (*complaints.themes, *complaints.other_themes)],
        "notes": complaints_notes(complaints) if has_comments else [],
    }


def _complaint(complaint: Complaint) -> dict[str, Any]:
    return _theme(complaint.theme) | {
        "cases": complaint.answers,
        "distinct_cases": complaint.distinct_cases,
        "comments": len(complaint.comments),
        "value": complaint.share.value,
        "low": complaint.share.low,
        "high": complaint.share.high,
        "ids": complaint.case_ids,
    }


def complaints_tables(complaints: Complaints) -> Iterator[RenderableType]:
    """What `ragjury failures` prints of the comments, if there are any."""
    if not complaints.comments:
        return
    yield plain(f"\n{complaints_title(complaints)}", "bold")
    rows = [
        [
            each.theme.name if each.theme.is_complaint else f"{each.theme.name} (no complaint)",
            f"{each.answers:,}",
            f"{each.share.value:.1%}",
            f"{each.share.low:.1%} to {each.share.high:.1%}",
        ]
        for each in (*complaints.themes, *complaints.other_themes)
    ]
    if rows:
        yield table(["Theme"], ["Answers", "Share", "95% interval"], rows)
    yield from note_lines(complaints_notes(complaints, "`ragjury theme group` groups them."))
