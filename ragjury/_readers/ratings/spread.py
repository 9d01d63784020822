"""Telling whether the columns of ratings stand for reviewers, for criteria, or for both."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ragjury._formatting import format_list, short_repr
from ragjury._readers.columns.names import words_of
from ragjury._readers.ratings import names
from ragjury._readers.ratings.sheet import RatingSheet
from ragjury._readers.ratings.use import IGNORED, Use
from ragjury._readers.remedies import MappingError

_MAX_REMEDIES = 3
_NUMBERED = re.compile(r"(?P<stem>.*?)[\W_]*(?P<number>\d{1,2})")
_GAP = re.compile(r"[\s_.:/|(\[-]+")


def spread(sheet: RatingSheet, ratings: Sequence[str], comments: Sequence[str]) -> None:
    """Give a use to each column of ratings or of comments. Raises if their meaning is open."""
    runs = _runs_in_headers(sheet, ratings)
    # What is left of each header, once it has named its run.
    headers = {name: runs[name][1] if name in runs else name for name in ratings}
    if sheet.holder_of("criterion") and (sheet.holder_of("reviewer") or sheet.holder_of("value")):
        uses = _one_value(sheet, ratings)
    elif sheet.holder_of("reviewer") or sheet.holder_of("value"):
        uses = _as_criteria(sheet, headers)
    else:
        uses = _without_reviewer_column(sheet, headers)

    for name, use in uses.items():
        sheet.uses[name] = replace(use, run=runs[name][0]) if name in runs else use
    for name in comments:
        sheet.uses[name] = _comment_use(sheet, name)
    _find_reviewers_names(sheet)
    if stray := [name for name in ratings if name not in uses]:
        _warn_of_stray(sheet, stray)


def _runs_in_headers(sheet: RatingSheet, ratings: Sequence[str]) -> dict[str, tuple[str, str]]:
    """For systems that are rated side by side, the run in each header and the rest of it."""
    found = {name: split for name in ratings if (split := names.split_off(name, sheet.known.runs))}
    are_several = len({run for run, _ in found.values()}) > 1
    return found if are_several and not sheet.holder_of("run") else {}


def _one_value(sheet: RatingSheet, ratings: Sequence[str]) -> dict[str, Use]:
    if sheet.rating_columns or not ratings:
        return {}
    return {max(ratings, key=names.is_value): Use("value")}


def _as_criteria(sheet: RatingSheet, headers: Mapping[str, str]) -> dict[str, Use]:
    if sheet.holder_of("value"):
        return {}
    if len(headers) == 1 and not sheet.rating_columns and all(map(names.is_value, headers)):
        return dict.fromkeys(headers, Use("value"))
    uses = {name: _use(sheet, None, header, name) for name, header in headers.items()}
    # Two headers may differ only in an aside, and must not become one criterion.
    if len({str(use).casefold() for use in uses.values()}) < len(set(headers.values())):
        uses = {name: Use("value", criterion=name[:100]) for name in headers}
    if guessed := [name for name in headers if not _is_criterion(sheet, name)]:
        guessed = [name for name in guessed if not names.says_rating(name)]
    if guessed and len(headers) + len(sheet.rating_columns) > 1:
        remedies = (
            sheet.remedy(f"If {short_repr(name)} is not a rating", {name: IGNORED})
            for name in guessed[:_MAX_REMEDIES]
        )
        sheet.table.warn(
            f"Took {format_list(guessed, 20)} as rated, by the values alone.", *remedies
        )
    return uses


def _use(sheet: RatingSheet, reviewer: str | None, rest: str, column: str = "") -> Use:
    """The use of a column whose header names a criterion, unless it only says "score"."""
    bare = "" if names.is_value(rest) else names.without_value_word(rest)
    known = {words_of(name): name for name in sheet.known.criteria}
    criterion = known.get(words_of(names.tidy(rest))) or known.get(words_of(bare))
    if criterion is None and reviewer is None and rest == column:
        is_path = column not in sheet.survey.headers
        criterion = names.tidy(rest.rpartition(".")[2] if is_path else rest) or column
    elif criterion is None and not sheet.holder_of("criterion"):
        criterion = bare or None
    return Use("value", reviewer=reviewer and names.tidy(reviewer), criterion=criterion)


def _is_criterion(sheet: RatingSheet, name: str) -> bool:
    known = [*sheet.known.criteria, *(use.criterion or "" for use in sheet.uses.values())]
    words = words_of(names.without_value_word(name))
    return names.is_criterion(name) or bool(words and words in map(words_of, known))


def _without_reviewer_column(sheet: RatingSheet, headers: Mapping[str, str]) -> dict[str, Use]:
    given = [sheet.uses[name] for name in sheet.rating_columns]
    reviewers = [use.reviewer for use in given if use.reviewer]
    # The columns that the user mapped are part of the pattern that the others follow.
    everyone = {name: name for name in sheet.rating_columns} | dict(headers)
    raters = {name: split for name, text in headers.items() if (split := names.split_rater(text))}
    if raters:
        return _of_raters(sheet, raters)
    if not headers:
        return {}
    if given and not reviewers:
        return _as_criteria(sheet, headers)
    if (grid := _grid(sheet, everyone, reviewers)) is not None:
        return {name: grid[name] for name in headers if name in grid}

    as_reviewers = _as_reviewers(sheet, headers)
    if sheet.holder_of("criterion"):
        is_one_value = len(everyone) == 1 or any(map(names.is_value, headers))
        return _one_value(sheet, list(headers)) if is_one_value else as_reviewers
    people = {words_of(name) for name in sheet.known.reviewers}
    is_person = [
        "@" in name or words_of(use.reviewer or "") in people for name, use in as_reviewers.items()
    ]
    criteria = [name for name in headers if _is_criterion(sheet, name)]
    if reviewers or (any(is_person) and not criteria) or _are_peoples_scores(sheet, headers):
        return _like_the_reviewers(sheet, as_reviewers)
    is_mostly_criteria = 2 * len(criteria) >= len(headers) and not any(is_person)
    if len(headers) == 1 or (is_mostly_criteria and not _may_name_people(sheet, headers)):
        return _as_criteria(sheet, headers)
    raise _ambiguity(sheet, headers, as_reviewers)


def _are_peoples_scores(sheet: RatingSheet, headers: Mapping[str, str]) -> bool:
    """Whether the headers are like `label1` and `label2`, or like `Ann's score`."""
    numbered = map(_NUMBERED.fullmatch, map(names.tidy, headers.values()))
    if len(headers) > 1 and all(match and names.is_value(match["stem"]) for match in numbered):
        return not _has_numbered_answers(sheet)
    return len(headers) > 1 and all(re.search(r"\w['’]s ", header) for header in headers.values())


def _has_numbered_answers(sheet: RatingSheet) -> bool:
    """Beside `answer_1` and `answer_2`, a number in a header may mean an answer, not a rater."""
    numbered = filter(None, map(_NUMBERED.fullmatch, sheet.names))
    return any(
        (names.field_claim(one["stem"]) or ("",))[0] in ("answer", "run") for one in numbered
    )


def _of_raters(sheet: RatingSheet, raters: Mapping[str, tuple[str, str]]) -> dict[str, Use]:
    """The uses of columns such as `rater1_clarity`. `Rater 1` and `rater1` are one reviewer."""
    spellings: dict[str, str] = {}
    uses = {}
    for name, (rater, rest) in raters.items():
        reviewer = spellings.setdefault(words_of(rater).replace("_", ""), rater)
        is_name = words_of(rest) in ("name", "id", "email")
        uses[name] = Use("reviewer", reviewer=reviewer) if is_name else _use(sheet, reviewer, rest)
    # `annotator1` beside `label1` holds the name of whoever gave that label.
    by_number = {
        match["number"]: name
        for name, (rater, rest) in raters.items()
        if not rest and (match := _NUMBERED.fullmatch(rater))
    }
    for name in sheet.names:
        match = _NUMBERED.fullmatch(name)
        is_free = name not in raters and name not in sheet.uses and not names.is_comment(name)
        if is_free and match and match["number"] in by_number and names.says_rating(match["stem"]):
            slot = by_number[match["number"]]
            uses[name] = _use(sheet, uses[slot].reviewer, match["stem"])
            uses[slot] = Use("reviewer", reviewer=uses[slot].reviewer)
    return uses


def _as_reviewers(sheet: RatingSheet, headers: Mapping[str, str]) -> dict[str, Use]:
    """Each column as one reviewer's. An end that all the headers share is the criterion."""
    for splits in reversed(_splits(headers)):
        for pairs in (splits, {name: pair[::-1] for name, pair in splits.items()}):
            ends = {rest for _, rest in pairs.values()}
            if len(pairs) == len(headers) > 1 and len(ends) == 1 and names.says_rating(*ends):
                return {
                    name: _use(sheet, _person(who), rest) for name, (who, rest) in pairs.items()
                }
    return {
        name: Use("value", reviewer=names.without_value_word(header) or names.tidy(name))
        for name, header in headers.items()
    }


def _person(name: str) -> str:
    name = re.sub(r"['’]s$", "", name)
    return f"rater {name}" if name.isdecimal() else name


def _like_the_reviewers(sheet: RatingSheet, uses: Mapping[str, Use]) -> dict[str, Use]:
    """Those columns that hold the same kind of values as the reviewers' that the user named."""
    examples = sheet.rating_columns
    kinds = {sheet.content_of(name) for name in examples}
    criteria = {sheet.uses[name].criterion for name in examples}
    shared = next(iter(criteria)) if len(criteria) == 1 else None
    return {
        name: replace(use, criterion=use.criterion or shared)
        for name, use in uses.items()
        if not examples or sheet.content_of(name) in kinds
    }


def _splits(headers: Mapping[str, str]) -> list[dict[str, tuple[str, str]]]:
    """The ways to cut headers in two: at the widest gap, the first, the last, or a number."""
    ways: list[dict[str, tuple[str, str]]] = [{}, {}, {}, {}]
    for name, header in headers.items():
        text = names.tidy(header)
        text = names.without_value_word(text) if len(_GAP.findall(text)) > 1 else text
        if gaps := list(_GAP.finditer(text)):
            widest = max(gaps, key=lambda gap: (len(gap[0]), gap[0] not in " _"))
            for way, gap in zip(ways, (widest, gaps[0], gaps[-1]), strict=False):
                way[name] = text[: gap.start()], text[gap.end() :].rstrip(")]")
        if (match := _NUMBERED.fullmatch(text)) and match["stem"]:
            ways[3][name] = match["stem"], match["number"]
    return ways


def _full_grids(headers: Mapping[str, str]) -> list[dict[str, tuple[str, str]]]:
    """The cuts, in either order, by which several headers share each of their two halves."""
    grids = []
    for splits in _splits(headers):
        firsts = [first.casefold() for first, _ in splits.values()]
        seconds = [second.casefold() for _, second in splits.values()]
        grid = {
            name: (first, second)
            for name, (first, second) in splits.items()
            if firsts.count(first.casefold()) > 1 or seconds.count(second.casefold()) > 1
        }
        has_both = len(set(firsts)) < len(firsts) and len(set(seconds)) < len(seconds)
        if has_both and 2 * len(grid) > len(headers):
            grids += [grid, {name: (second, first) for name, (first, second) in grid.items()}]
    return sorted(grids, key=len, reverse=True)


def _grid(
    sheet: RatingSheet, headers: Mapping[str, str], reviewers: Sequence[str]
) -> dict[str, Use] | None:
    """The uses of headers such as `ann_clarity`, if it is plain which half is the reviewer."""
    people = {words_of(name) for name in (*reviewers, *sheet.known.reviewers)}
    for grid in _full_grids(headers):
        whos, whats = zip(*grid.values(), strict=True)
        is_plain = any(_is_criterion(sheet, what) for what in whats) and not any(
            _is_criterion(sheet, who) or names.is_subject(who) for who in whos
        )
        if any(who.isdecimal() for who in whos) and _has_numbered_answers(sheet):
            continue
        if is_plain or any(words_of(who) in people for who in whos):
            return {name: _use(sheet, _person(who), what) for name, (who, what) in grid.items()}
    return None


def _may_name_people(sheet: RatingSheet, headers: Mapping[str, str]) -> bool:
    """Whether one criterion comes twice, beside words that could be people's names."""
    for splits in _splits(headers):
        for pairs in (list(splits.values()), [pair[::-1] for pair in splits.values()]):
            criteria = [
                what.casefold()
                for who, what in pairs
                if _is_criterion(sheet, what)
                if not (names.says_rating(who) or names.is_subject(who))
            ]
            if len(set(criteria)) < len(criteria):
                return True
    return False


def _ambiguity(
    sheet: RatingSheet, headers: Mapping[str, str], as_reviewers: Mapping[str, Use]
) -> MappingError:
    remedies = []
    for grid in _full_grids(headers)[:2]:
        uses = {name: _use(sheet, _person(who), what) for name, (who, what) in grid.items()}
        people = format_list(dict.fromkeys(use.reviewer for use in uses.values()), 3)
        remedies.append(sheet.remedy(f"If the reviewers are {people}", uses))
    # Reviewers of one criterion all give numbers, or all give words.
    if not remedies and len(set(map(sheet.content_of, headers))) == 1:
        remedies.append(sheet.remedy("If each is a reviewer", as_reviewers))
    as_criteria = {name: Use("value", criterion=names.tidy(name)) for name in headers}
    remedies.append(sheet.remedy("If each is a criterion", as_criteria))
    words = [name for name in headers if sheet.content_of(name) == "labels"]
    if len(words) == 1:
        condition = f"If {short_repr(words[0])} names the reviewer"
        remedies.append(sheet.remedy(condition, {words[0]: Use("reviewer")}))
    return MappingError(
        f"{sheet.table.name} has ratings in {format_list(headers, 20)}, but nothing says whether "
        "those columns are reviewers or criteria.",
        remedies,
    )


def _comment_use(sheet: RatingSheet, name: str) -> Use:
    """A comment is one reviewer's, or about one run, if its header names them."""
    uses = [sheet.uses[column] for column in sheet.rating_columns]
    reviewers = {use.reviewer for use in uses if use.reviewer}
    run, rest = names.split_off(name, {use.run for use in uses if use.run}) or (None, name)
    reviewer, _ = names.split_off(rest, reviewers) or (None, "")
    if reviewer is None and (number := re.search(r"\d+", rest)):
        numbered = (who for who in sorted(reviewers) if re.findall(r"\d+", who) == [number[0]])
        reviewer = next(numbered, None)
    return Use("comment", run, reviewer)


def _find_reviewers_names(sheet: RatingSheet) -> None:
    """A bare `rater1` beside `rater1_clarity` holds that rater's name, if it holds words."""
    columns = [name for name in sheet.rating_columns if sheet.uses[name].reviewer]
    for name in columns:
        use = sheet.uses[name]
        rater = names.split_rater(name)
        has_others = any(
            other != name and sheet.uses[other].reviewer == use.reviewer for other in columns
        )
        is_bare = rater is not None and not rater[1] and name not in sheet.mapped
        if is_bare and has_others and sheet.content_of(name) in ("labels", "text"):
            sheet.uses[name] = Use("reviewer", reviewer=use.reviewer)


def _warn_of_stray(sheet: RatingSheet, columns: Sequence[str]) -> None:
    """Warn of columns that look like ratings, but do not follow the pattern of the others."""
    has_raters = any(sheet.uses[name].reviewer for name in sheet.rating_columns)
    remedies = []
    for name in columns[:_MAX_REMEDIES]:
        kind = "reviewer" if has_raters else "criterion"
        own_name = names.tidy(name)
        use = Use("value", reviewer=own_name) if has_raters else Use("value", criterion=own_name)
        remedies.append(sheet.remedy(f"If {short_repr(name)} is another {kind}", {name: use}))
    sheet.table.warn(f"Left out {format_list(columns, 20)}, which may hold ratings.", *remedies)
