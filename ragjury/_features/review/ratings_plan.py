"""Working out what a file of ratings would store, and checking all of it, before storing any."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from ragjury._core.workspace import Workspace, checked_name, tidy_name
from ragjury._errors import InputError
from ragjury._features.review.infer_rubric import infer_rubric, parse_scale
from ragjury._features.review.kept_sampling import (
    Restoration,
    Statements,
    plan_restoration,
    recall_sampling,
)
from ragjury._features.review.queues import require_open
from ragjury._features.review.rated_answers import Matching, RatedAnswer, match_answers
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers.cells import Cells
from ragjury._readers.files import Source, is_path
from ragjury._readers.ratings import (
    IGNORED,
    FractionError,
    KnownNames,
    Rating,
    RatingSheet,
    answer_in,
    read_columns,
    read_ratings,
    tidy,
)
from ragjury._readers.remedies import Remedy
from ragjury._records.column_mapping import Pair
from ragjury._records.names import numbered
from ragjury._records.review import ADJUDICATION, LabelKind, Queue
from ragjury._records.rubric import Answer, Criterion, Rubric
from ragjury._store import run_edits, runs
from ragjury._store.review import people, queues


@dataclass(frozen=True)
class RatingsOptions:
    """How to read a file of ratings.

    Attributes:
        run: Keeps only that run's ratings, and is the run of the rows that name none.
        reviewer: Whose ratings they are, where the file does not say.
        criterion: What they rate, where the file does not say.
        keep_last: Of two ratings by one reviewer that differ, keep the later.
        only_matched: Leave out the ratings whose answer is not stored.
    """

    columns: Sequence[Pair] = ()
    scale: str | None = None
    rubric: Rubric | None = None
    run: str | None = None
    reviewer: str | None = None
    criterion: str | None = None
    keep_last: bool = False
    only_matched: bool = False


@dataclass
class PlannedLabel:
    """One reviewer's ratings of one answer."""

    answer: RatedAnswer
    reviewer: str
    kind: LabelKind
    rows: list[Rating] = field(default_factory=list)
    answers: dict[str, Answer] = field(default_factory=dict)

    @property
    def is_skip(self) -> bool:
        """A remark without an answer is what skipping with a comment or a flag leaves."""
        has_remark = any(row.comment or row.flagged or row.kind == "skip" for row in self.rows)
        return has_remark and not self.answers


@dataclass
class RatingsPlan:
    """What importing a file would store. With an `error`, only `sheet` is sure to be complete.

    Attributes:
        ratings: How many there are. In a long table, that is its rows.
        guessed_criteria: The inferred ones that the user should check.
        assumed_reviewer: The name given to ratings for which neither file nor user has one.
        assumed_criterion: Likewise.
        unrated_rows: The numbers of the rows that hold no rating.
        empty_values: How many ratings have no value, or one such as "N/A".
        superseded: How many ratings gave way to a later one.
        sampling: What is known of how each answer was sampled.
        origin: The stored queue that this is known from, where the file does not say.
    """

    sheet: RatingSheet
    queue: str
    options: RatingsOptions
    error: InputError | None = None
    rubric: Rubric | None = None
    labels: list[PlannedLabel] = field(default_factory=list)
    matching: Matching = field(default_factory=Matching)
    ratings: int = 0
    guessed_criteria: list[Criterion] = field(default_factory=list)
    assumed_reviewer: str | None = None
    assumed_criterion: str | None = None
    ratings_of_other_runs: int = 0
    unrated_rows: list[int] = field(default_factory=list)
    unmatched_rows: list[int] = field(default_factory=list)
    empty_values: int = 0
    superseded: int = 0
    sampling: Statements = ()
    origin: str | None = None
    restoration: Restoration = field(default_factory=Restoration)

    @property
    def file_name(self) -> str:
        return PurePath(self.sheet.table.name).name

    @property
    def reviewers(self) -> list[str]:
        return list({label.reviewer.casefold(): label.reviewer for label in self.labels}.values())

    @property
    def criteria(self) -> list[str]:
        return list(dict.fromkeys(name for label in self.labels for name in label.answers))

    @property
    def runs(self) -> list[str]:
        return list(dict.fromkeys(label.answer.run for label in self.labels))


def plan_ratings(
    workspace: Workspace, source: Source, queue_name: str, options: RatingsOptions
) -> RatingsPlan:
    """Read and check a source of ratings. Raises only if not even its columns can be read."""
    with workspace.read() as tx:
        all_queues = {queue.name: queue for queue in queues.list_queues(tx)}
        existing = queues.find_queue(tx, checked_name("queue", queue_name))
        rubric = existing.rubric if existing else options.rubric
        stored = runs.list_runs(tx)
        known = KnownNames(
            runs=[*(run.name for run in stored), *run_edits.former_names(tx)],
            reviewers=[person.name for person in people.list_people(tx)],
            criteria=[criterion.name for criterion in rubric.criteria] if rubric else (),
            has_repeats=any("repeat" in run.columns for run in stored),
        )
    sheet = read_columns(source, options.columns, known)
    name = existing.name if existing else tidy_name(queue_name)
    plan = RatingsPlan(sheet, name, options, sheet.error, rubric)
    new_queue = None
    if existing and options.rubric is None:
        new_queue = next(other for other in numbered(name[:90]) if other not in all_queues)
    try:
        if existing:
            require_open(existing, "import into it")
        if plan.error is None:
            _fill(workspace, plan, _default_reviewer(source, sheet), new_queue)
            _plan_sampling(workspace, plan, existing)
    except InputError as error:
        plan.error = error
    return plan


def _plan_sampling(workspace: Workspace, plan: RatingsPlan, queue: Queue | None) -> None:
    stated = dict.fromkeys((each.answer, row.sampling) for each in plan.labels for row in each.rows)
    told = {answer for answer, sampling in stated if sampling}
    plan.sampling = [(answer, each) for answer, each in stated if each or answer not in told]
    if plan.sheet.is_export_without_sampling:
        rated = [(label.answer, label.reviewer) for label in plan.labels]
        plan.origin, plan.sampling = recall_sampling(workspace, rated) or (None, plan.sampling)
    with workspace.read() as tx:
        plan.restoration = plan_restoration(tx, queue, plan.sampling, plan.file_name)

    table, restoration = plan.sheet.table, plan.restoration
    if plan.sheet.is_export_without_sampling and plan.origin is None and restoration.changes:
        table.warn(
            "This export does not say how its answers were sampled. Export the queue again, or add "
            "a column 'sampling' that says random, lowest or filter. Until then, an estimate "
            "takes them for a random sample unless their scores are untypical of the run."
        )
    if restoration.deleted:
        table.warn(
            f"It lacks {pluralize(restoration.deleted, 'sampled answer')} that the export had. "
            "An estimate is biased if rows were left out for what they say."
        )
    if restoration.unplaced:
        table.warn(
            f"Estimates leave out {pluralize(restoration.unplaced, 'answer')} of a sample that "
            "does not add up with the rest. Import each whole export into a queue of its own."
        )


def _default_reviewer(source: Source, sheet: RatingSheet) -> str:
    """A file with no reviewer is one person's, and so is each sheet of such a workbook."""
    table = sheet.table
    stem = PurePath(table.name).stem[:60] if is_path(source) else "unnamed"
    return f"{stem} ({table.sheet[:30]})" if table.sheet and table.sheets[1:] else stem


def _fill(workspace: Workspace, plan: RatingsPlan, reviewer: str, new_queue: str | None) -> None:
    sheet, options = plan.sheet, plan.options
    points = parse_scale(options.scale) if options.scale else None
    cells, ratings = _read(plan, reviewer)
    with workspace.read() as tx:
        renamed = run_edits.former_names(tx)
    # The file may have been written before its run was renamed.
    ratings = [
        replace(rating, run=renamed[name])
        if (name := tidy_name(rating.run or "")) in renamed
        else rating
        for rating in ratings
    ]
    if options.run is not None:
        ratings = _ratings_of_run(plan, workspace.run(options.run).whole_name, ratings)
    with workspace.read() as tx:
        plan.matching = match_answers(tx, sheet, ratings, only_matched=options.only_matched)
    pairs = list(zip(ratings, plan.matching.answers, strict=True))
    plan.unmatched_rows = sorted({rating.row for rating, answer in pairs if answer is None})
    matched = [(rating, answer) for rating, answer in pairs if answer is not None]

    if plan.rubric is None:
        plan.rubric, plan.guessed_criteria = infer_rubric(
            plan.queue, sheet, cells, [rating for rating, _ in matched], points
        )
    elif points and any(c.points and c.points != points for c in plan.rubric.criteria):
        name = short_repr(plan.rubric.name)
        raise InputError(f"The rubric {name} has another scale than {options.scale}.")

    plan.labels = _grouped(sheet, matched)
    remedies = []
    if new_queue:
        remedies.append(sheet.setting("To infer a rubric in a new queue", queue=new_queue))
    for label in plan.labels:
        _read_answers(plan, plan.rubric, cells, label, remedies)
    plan.ratings = len(matched)
    if not sheet.is_long:
        plan.ratings = sum(len(label.answers) for label in plan.labels)


def _read(plan: RatingsPlan, default_reviewer: str) -> tuple[Cells, list[Rating]]:
    sheet, options = plan.sheet, plan.options
    uses = [sheet.uses[name] for name in sheet.rating_columns]
    lacks_reviewer = not (sheet.holder_of("reviewer") or all(use.reviewer for use in uses))
    lacks_criterion = not (sheet.holder_of("criterion") or all(use.criterion for use in uses))
    for noun, given, lacks in (
        ("reviewer", options.reviewer, lacks_reviewer),
        ("criterion", options.criterion, lacks_criterion),
    ):
        if given and not lacks:
            sheet.table.warn(
                f"It names the {noun} of each rating, so {short_repr(given)} is not used."
            )
    if lacks_reviewer and not options.reviewer:
        plan.assumed_reviewer = default_reviewer
    criterion = options.criterion or _default_criterion(plan)
    if lacks_criterion and not options.criterion:
        plan.assumed_criterion = criterion

    cells, ratings = read_ratings(sheet, options.reviewer or default_reviewer, criterion)
    rated_rows = {rating.row for rating in ratings}
    plan.unrated_rows = sorted({number for number, _ in sheet.table.rows} - rated_rows)
    if not ratings:
        columns = format_list(sheet.rating_columns)
        raise InputError(f"{sheet.table.name} has no ratings: every cell of {columns} is empty.")
    return cells, ratings


def _default_criterion(plan: RatingsPlan) -> str:
    """The rubric's only criterion, or else the header of the only column of ratings."""
    criteria = plan.rubric.criteria if plan.rubric else ()
    rated = [criterion for criterion in criteria if criterion.type != "comment"] or criteria
    if len(rated) == 1:
        return rated[0].name
    header = plan.sheet.holder_of("value") or "value"
    name = header if header in plan.sheet.survey.headers else header.rpartition(".")[2]
    return "rating" if name.casefold() == "value" else tidy(name) or "rating"


def _ratings_of_run(plan: RatingsPlan, run: str, ratings: Sequence[Rating]) -> list[Rating]:
    sheet = plan.sheet
    kept = [replace(rating, run=run) for rating in ratings if tidy_name(rating.run or run) == run]
    plan.ratings_of_other_runs = len(ratings) - len(kept)
    if kept:
        return kept
    column = sheet.holder_of("run")
    remedies = (
        [sheet.remedy("If all of its ratings are of it", {column: IGNORED})] if column else []
    )
    names = format_list(dict.fromkeys(rating.run for rating in ratings))
    cause = f"there is no rating of the run {short_repr(run)}, only of {names}."
    raise sheet.table.fault(ratings[0].row, column, cause, *remedies)


def _grouped(
    sheet: RatingSheet, matched: Sequence[tuple[Rating, RatedAnswer]]
) -> list[PlannedLabel]:
    labels: dict[tuple[int, str, LabelKind], PlannedLabel] = {}
    names: dict[str, str] = {}
    for rating, answer in matched:
        if rating.reviewer not in names:
            try:
                names[rating.reviewer] = checked_name("reviewer", rating.reviewer)
            except InputError as error:
                column = sheet.holder_of("reviewer")
                raise sheet.table.fault(rating.row, column, str(error)) from None
        name = names[rating.reviewer]
        kind: LabelKind = ADJUDICATION if rating.kind == ADJUDICATION else "label"
        key = answer.output_id, name.casefold(), kind
        labels.setdefault(key, PlannedLabel(answer, name, kind)).rows.append(rating)
    return list(labels.values())


def _read_answers(
    plan: RatingsPlan, rubric: Rubric, cells: Cells, label: PlannedLabel, remedies: Sequence[Remedy]
) -> None:
    """Parse a label's values as the rubric says. `remedies` are for those that do not fit it."""
    sheet = plan.sheet
    given = defaultdict(list)
    for row in label.rows:
        if not row.criterion:
            continue
        column = sheet.holder_of("criterion") or row.column
        try:
            criterion = rubric.criterion(row.criterion)
            column = row.column
            answer = answer_in(cells, row.value, criterion)
        except ValueError as error:
            others = [] if isinstance(error, FractionError) else list(remedies)
            if column == row.column and sheet.rating_columns[1:]:
                others.append(sheet.remedy("To go on without this column", {column: IGNORED}))
            raise sheet.table.fault(row.row, column, str(error), *others) from None
        if answer is None:
            plan.empty_values += 1
        else:
            given[criterion.name].append((row, answer))

    for name, answers in given.items():
        (first_row, first), (_, last) = answers[0], answers[-1]
        differing = next((row for row, answer in answers if answer != first), None)
        if differing and not plan.options.keep_last:
            cause = (
                f"an earlier row has {short_repr(first)} for the same reviewer and answer "
                f"(row {first_row.row}, {short_repr(label.reviewer)} on {name})."
            )
            remedy = sheet.setting("If the later rating is a correction", keep_last=True)
            raise sheet.table.fault(differing.row, differing.column, cause, remedy)
        plan.superseded += len(answers) - 1
        label.answers[name] = last
