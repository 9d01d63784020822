"""`ragjury.import_ratings`, `ragjury.agreement` and `ragjury.review`: queues and their labels."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from ragjury._api import blends
from ragjury._api.arguments import whole_number
from ragjury._api.project import Database, Group, workspace_for
from ragjury._api.results.comments import Comments
from ragjury._api.results.replacing import Overwriting
from ragjury._api.results.review import (
    Agreement,
    BlendFit,
    BlendList,
    LabelReuse,
    QuestionToPeople,
    QueueAddition,
    QueueChange,
    QueueList,
    RatingsImport,
    StuckItems,
)
from ragjury._api.results.runs import Export
from ragjury._api.run import Run, look_up, runs_in, workspace_of
from ragjury._api.themes import list_comments
from ragjury._errors import InputError, not_found_error
from ragjury._features.compare import compare_runs
from ragjury._features.meta_eval import ask_people, plan_question
from ragjury._features.reuse import parts_named, plan_reuse, reuse_labels, undo_reuse
from ragjury._features.review import (
    DEFAULT_POOL_DEPTH,
    DEFAULT_RUBRICS,
    ControlRequest,
    RatingsOptions,
    Selection,
    add_to_queue,
    archive_queue,
    close_items,
    close_queue,
    count_stuck_items,
    export_ratings,
    find_rubric,
    foresee_renamings,
    held_up_items,
    item_contents,
    item_rows,
    list_queues,
    load_queue_labels,
    measure_agreement,
    plan_ratings,
    preview_ratings,
    queue_with_progress,
    rating_rows,
    reassign_items,
    set_controls,
    store_ratings,
)
from ragjury._formatting import pluralize
from ragjury._readers.files import Source
from ragjury._readers.table_file import with_layout
from ragjury._records.review import Queue
from ragjury._records.run import CaseFilter
from ragjury._render import queues as queue_wording
from ragjury._render import review as wording
from ragjury._render.console import Document, line, plain
from ragjury._render.labels.controls import change_notes, describe_change
from ragjury._render.labels.reuse import reuse_document, undo_summary
from ragjury._render.labels.verdict import question_document
from ragjury._render.ratings import describe_import, import_to_dict, plan_tables, plan_to_dict
from ragjury._render.wordings import renaming_warning

if TYPE_CHECKING:
    from pandas import DataFrame


def import_ratings(
    ratings: Source,
    queue: str,
    *,
    run: Run | str | None = None,
    columns: Mapping[str, str] | None = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
    scale: str | None = None,
    rubric: str | os.PathLike[str] | None = None,
    reviewer: str | None = None,
    criterion: str | None = None,
    keep_last: bool = False,
    only_matched: bool = False,
    dry_run: bool = False,
    database: Database = None,
) -> RatingsImport:
    """Store people's ratings of a run's answers in a queue: all of them, or none.

    Args:
        ratings: A file's path, a DataFrame or a list of dicts.
        queue: The queue's name. It is created if it is new.
        run: The only run to import ratings of. The default is the one that the table names, or
            else the one that has its cases.
        columns: What each column holds, as in `{"Ann": "reviewers.Ann", "item": "id"}`.
        scale: The ends of the numeric criteria, as in "1-5". The default is from the values.
        rubric: A template's name, a stored rubric's name, or a rubric's file.
        reviewer: Whose ratings they are, if the table does not say.
        criterion: What they rate, if the table does not say.
        keep_last: Where a reviewer rated an answer twice, keep the later rating.
        only_matched: Leave out the ratings of answers that are not stored.
        dry_run: Store nothing. If the import would be refused, the result's `error` says why.

    Returns:
        A result whose `columns`, `notes` and `warnings` say how the table was read.
    """
    workspace = workspace_of(database, run)
    options = RatingsOptions(
        columns=[(str(column), use) for column, use in (columns or {}).items()],
        scale=scale,
        rubric=find_rubric(workspace, os.fspath(rubric)) if rubric else None,
        run=look_up(workspace, run).name if isinstance(run, Run) else run,
        reviewer=reviewer,
        criterion=criterion,
        keep_last=keep_last,
        only_matched=only_matched,
    )
    plan = plan_ratings(workspace, with_layout(ratings, sheet, header_row), queue, options)
    if dry_run:
        preview = preview_ratings(workspace, plan)
        content, parts = plan_to_dict(preview), plan_tables(preview)
    else:
        imported = store_ratings(workspace, plan)
        content, parts = import_to_dict(imported), [plain(describe_import(imported))]
    notes, warnings = content["notes"], content["warnings"]
    return RatingsImport(Document(content, parts, notes, warnings, content.get("error")))


def agreement(queue: str, *, database: Database = None) -> Agreement:
    """Measure how far the reviewers of a queue agree, and for a queue of pairs the win rate.

    If the queue mixes in controls, `controls` has each reviewer's accuracy on them.
    """
    report = measure_agreement(load_queue_labels(workspace_for(database), queue))
    return Agreement(Document(wording.agreement_to_dict(report), wording.agreement_tables(report)))


class Review(Group):
    """The functions on queues of answers for people to annotate, and on their labels."""

    def create(
        self,
        queue: str,
        runs: Run | str | Iterable[Run | str] = (),
        *,
        mode: Literal["answers", "pairs", "passages"] | None = None,
        rubric: str | os.PathLike[str] | None = None,
        sample: int | None = None,
        stratify: str | None = None,
        lowest: str | None = None,
        where: Mapping[str, object] | None = None,
        seed: int = 0,
        depth: int = DEFAULT_POOL_DEPTH,
        overlap: int = 1,
        overlap_share: float = 1,
        show_scores: bool = False,
        controls: int | None = None,
        controls_from: str | None = None,
    ) -> QueueAddition:
        """Create a queue, or add cases to it. No case is added twice.

        Args:
            runs: The runs whose cases go into it. A queue of pairs needs exactly two.
            mode: The task: label "answers", compare "pairs" blind, or grade "passages".
            rubric: A template's name, a stored rubric's name, or a rubric's file.
            sample: The number of cases to draw at random, each with all its repeats. A conversation
                counts as one. The default is all of them.
            stratify: The tag whose values stratify the sample.
            lowest: The metric whose worst cases are taken, instead of a random sample.
            where: The slice to take the cases from, as one tag with its value.
            seed: The seed of the sample and its order.
            depth: The number of top passages to pool per run and case, in a queue of passages.
            overlap: The number of reviewers per item.
            overlap_share: The share of the items, from 0 to 1, that `overlap` applies to.
            show_scores: Show reviewers the metrics and the run's name.
            controls: How many adjudicated items to mix in, unmarked, to measure each reviewer's
                accuracy. With no `runs`, it changes that number in an existing queue.
            controls_from: The queue to take them from. The default is any with the same criteria.
        """
        if mode is not None and mode not in DEFAULT_RUBRICS:
            raise not_found_error("mode", mode, DEFAULT_RUBRICS)
        chosen = runs_in(runs)
        request = _control_request(controls, controls_from)
        if request and not chosen:
            return self._set_controls(queue, request)
        if not chosen:
            raise InputError("Name at least one run whose cases go into the queue.")
        workspace = workspace_of(self._database, *chosen)
        found_rubric = find_rubric(workspace, os.fspath(rubric)) if rubric else None
        selection = Selection(
            [look_up(workspace, run).name for run in chosen],
            None if sample is None else whole_number("sample", sample),
            stratify_by=stratify,
            lowest=lowest,
            filter=_slice_filter(where),
            seed=whole_number("seed", seed),
            depth=whole_number("depth", depth),
        )
        addition = add_to_queue(
            workspace,
            queue,
            selection,
            mode=mode,
            rubric=found_rubric,
            overlap=whole_number("overlap", overlap),
            overlap_share=overlap_share,
            show_scores=show_scores,
            control_request=request,
        )
        content = wording.addition_to_dict(addition)
        if addition.queue.mode == "answers":
            renamings = foresee_renamings(workspace, addition.queue.rubric)
            content["notes"] += map(renaming_warning, renamings)
        text = line(wording.describe_addition(addition))
        return QueueAddition(Document(content, [text], content["notes"]))

    def ask(
        self,
        queue: str,
        run: Run | str,
        baseline: Run | str,
        *,
        rubric: str | os.PathLike[str] | None = None,
        criterion: str | None = None,
        sample: int | None = None,
        seed: int = 0,
        dry_run: bool = False,
    ) -> QuestionToPeople:
        """Ask people whether a run is better than a baseline, in a new blind queue.

        `ragjury.estimate(queue, run, baseline=baseline)` gives their verdict as labels come in.

        Args:
            rubric: A template's name, a stored rubric's name, or a rubric's file.
            criterion: The criterion that decides. The default is "overall", or else the first.
            sample: The number of cases to draw. The default is as many as a verdict likely needs.
            seed: The seed of the sample and its order.
            dry_run: Only say how many labels the question is likely to need.
        """
        workspace = workspace_of(self._database, run, baseline)
        comparison = compare_runs(workspace, look_up(workspace, baseline), look_up(workspace, run))
        size = None if sample is None else whole_number("sample", sample)
        question = plan_question(workspace, comparison, size, whole_number("seed", seed))
        if not dry_run:
            found = find_rubric(workspace, os.fspath(rubric or DEFAULT_RUBRICS["answers"]))
            question = ask_people(workspace, question, queue, found, criterion, seed)
        content = question_document(question)
        return QuestionToPeople(Document(content, [line(content["summary"])]))

    def reuse(
        self,
        queue: str,
        run: Run | str,
        *,
        ignore: str | Iterable[str] = (),
        dry_run: bool = False,
        undo: bool = False,
    ) -> LabelReuse:
        """Carry a queue's labels over to a run's unchanged answers, and queue the changed ones.

        Args:
            ignore: What no criterion depends on, and so may differ: "passages", "reference" or
                "steps". By default, all that a reviewer sees must be the same.
            dry_run: Only count what would carry over.
            undo: Take the run out of the queue again, unless its own answers have labels by now.
        """
        workspace = workspace_of(self._database, run)
        stored_run = look_up(workspace, run)
        if undo and dry_run:
            raise InputError("Undoing has no dry run.")
        if undo:
            text = undo_summary(stored_run.name, queue, undo_reuse(workspace, queue, stored_run))
            counts = dict.fromkeys(("reused", "awaited", "changed", "queued"), 0)
            undone = {
                "queue": queue,
                "run": stored_run.name,
                **counts,
                "summary": text,
                "notes": [],
            }
            return LabelReuse(Document(undone, [line(text)]))
        names = [ignore] if isinstance(ignore, str) else ignore
        parts = parts_named(part.strip() for name in names for part in name.split(","))
        reuse = (plan_reuse if dry_run else reuse_labels)(workspace, queue, stored_run, parts)
        content = reuse_document(reuse)
        return LabelReuse(Document(content, [line(content["summary"])], content["notes"]))

    def _set_controls(self, queue: str, request: ControlRequest) -> QueueAddition:
        change = set_controls(self._workspace, queue, request)
        name = queue_with_progress(self._workspace, queue)[0].name
        notes = change_notes(change)
        content = {
            "queue": name,
            "added": 0,
            "present": 0,
            "controls": change.count,
            "notes": notes,
        }
        return QueueAddition(Document(content, [line(describe_change(name, change))], notes))

    def items(self, queue: str) -> "DataFrame":
        """Tabulate what a queue asks people to label: `run, id, question, answer, reference`.

        In a queue of pairs, `rival` and `rival_answer` are B. In one of passages, `passage` and
        `passage_text` say which is meant. For a queue of answers, `import_ratings` takes the frame
        with ratings added.
        """
        from pandas import DataFrame

        return DataFrame(item_rows(self._workspace, queue))

    def ratings(self, queue: str) -> "DataFrame":
        """Tabulate a queue's labels and adjudications, a row per rating."""
        from pandas import DataFrame

        rows = rating_rows(load_queue_labels(self._workspace, queue))
        return DataFrame(
            rows, columns=None if rows else ["run", "id", "reviewer", "criterion", "value"]
        )

    def export(self, queue: str, file: str | os.PathLike[str]) -> Export:
        """Write a queue's labels and adjudications to a file, a row per rating."""
        labels = load_queue_labels(self._workspace, queue)
        overwriting = Overwriting(file).of_data_from([d.file for d in labels.queue.draws if d.file])
        count = export_ratings(labels, file)
        content = {"queue": queue, "ratings": count, "file": os.fspath(file)}
        document = Document(content, [line(f"Wrote {pluralize(count, 'rating')} to {file}.")])
        return Export(overwriting.told_in(document, "queue"))

    def close(
        self, queue: str, *, items: int | Iterable[int] | None = None, undo: bool = False
    ) -> QueueChange:
        """Close a queue, so that it hands out no items. A label that arrives late is still stored.

        Args:
            items: Close only these items, which `stuck` lists. The queue stops waiting for them.
            undo: Reopen the queue, or the items.
        """
        workspace = self._workspace
        if items is None:
            changed = close_queue(workspace, queue, undo=undo)
            return _queue_change(changed, queue_wording.describe_state(changed))
        item_ids = close_items(workspace, queue, _item_ids(items), undo=undo)
        changed, _ = queue_with_progress(workspace, queue)
        text = queue_wording.describe_item_closing(len(item_ids), undo=undo)
        notes = [] if undo else queue_wording.closing_caveats(changed)
        return _queue_change(changed, text, item_ids, notes)

    def blend(
        self,
        queue: str,
        criterion: str | None = None,
        *,
        name: str | None = None,
        runs: Iterable[Run | str] | Run | str | None = None,
        metrics: Iterable[str] | str | None = None,
        dry_run: bool = False,
    ) -> BlendFit:
        """Fit a blend of metrics to a criterion's labels, and save it if it beats any one of them.

        A saved blend is the metric `blend.NAME`. It scores the runs of the rated datasets at once.

        Args:
            criterion: The criterion to fit. The default is the one that a metric follows best.
            name: The blend's name. The default is the criterion's. One in use gets a new version.
            runs: The runs whose answers count. The default is that of `align`.
            metrics: The only metrics to choose from. The default is all that those runs share.
            dry_run: Save nothing.
        """
        return blends.fit(self._workspace, queue, criterion, name, runs, metrics, dry_run=dry_run)

    def blends(self, name: str | None = None, *, delete: bool = False) -> BlendList:
        """List every version of the saved blends, or of one, with its weights and its agreement.

        Args:
            delete: Delete the named blend and its scores, and list the others.
        """
        return blends.listing(self._workspace, name, delete=delete)

    def archive(self, queue: str, *, undo: bool = False) -> QueueChange:
        """Put a queue away: it hands out no items, and lists and pickers leave it out.

        Its labels and their metrics stay, and `undo` brings it back as it was.
        """
        changed = archive_queue(self._workspace, queue, undo=undo)
        return _queue_change(changed, queue_wording.describe_state(changed))

    def comments(
        self,
        queue: str | None = None,
        *,
        search: str | None = None,
        theme: str | None = None,
        run: Run | str | None = None,
    ) -> Comments:
        """List the current comments of a queue, or of all queues, with their cases and themes.

        Args:
            search: Only the comments that contain all of these words.
            theme: Only those of this theme.
            run: Only those on this run's answers.
        """
        return list_comments(self._database, queue, run, search, theme)

    def stuck(self, queue: str) -> StuckItems:
        """List the items that hold a queue up, with who skipped each and their comments.

        An item's `state` is "stuck" if it was skipped and none of the queue's reviewers is left to
        take it, "waiting" if one is, "unfilled" if its overlap needs a new reviewer, or "closed".
        """
        workspace = self._workspace
        found, _ = queue_with_progress(workspace, queue)
        items = held_up_items(workspace, queue)
        contents = item_contents(workspace, found, [item.item_id for item in items])
        content = queue_wording.held_up_to_dict(found.name, items, contents)
        tables = queue_wording.held_up_tables(found.name, items, contents)
        return StuckItems(Document(content, tables))

    def reassign(
        self, queue: str, *, items: int | Iterable[int] | None = None, to: str | None = None
    ) -> QueueChange:
        """Offer skipped items again, also to those who skipped them. The skips stay on record.

        Args:
            items: The items, as `stuck` lists them. The default is all that are stuck.
            to: The one reviewer who is offered them, until they label or skip them.
        """
        workspace = self._workspace
        item_ids = reassign_items(workspace, queue, None if items is None else _item_ids(items), to)
        changed, _ = queue_with_progress(workspace, queue)
        text = queue_wording.describe_reassignment(len(item_ids), to)
        return _queue_change(changed, text, item_ids)

    def list(self, *, archived: bool = False) -> QueueList:
        """List the queues and their progress.

        Args:
            archived: List the archived queues too.
        """
        workspace = self._workspace
        queues = list_queues(workspace, with_archived=archived, with_golden=True)
        stuck_counts = count_stuck_items(workspace, [queue for queue, _ in queues])
        content = wording.queues_to_dict(queues, stuck_counts)
        return QueueList(Document(content, [wording.queues_table(queues, stuck_counts)]))


def _control_request(count: int | None, source: str | None) -> ControlRequest | None:
    if count is None and source is not None:
        raise InputError("Give the number of controls to take from that queue.")
    return None if count is None else ControlRequest(whole_number("controls", count), source)


def _item_ids(items: int | Iterable[int]) -> list[int]:
    if isinstance(items, Iterable) and not isinstance(items, str):
        return [whole_number("An item", item) for item in items]
    return [whole_number("An item", items)]


def _queue_change(
    queue: Queue, text: str, item_ids: Sequence[int] = (), notes: Sequence[str] = ()
) -> QueueChange:
    content = {
        "queue": queue.name,
        "state": queue.state,
        "item_ids": list(item_ids),
        "notes": list(notes),
    }
    return QueueChange(Document(content, [line(text)], list(notes)))


def _slice_filter(where: Mapping[str, object] | None) -> CaseFilter:
    if where is None:
        return CaseFilter()
    if not isinstance(where, Mapping) or len(where) != 1:
        raise InputError('where is one tag with its value, such as {"difficulty": "hard"}.')
    ((tag, value),) = where.items()
    return CaseFilter(tag=tag, value=str(value).lower() if isinstance(value, bool) else str(value))


review = Review()
