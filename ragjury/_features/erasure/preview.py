"""Counting what an erasure would remove, and what it would leave."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from ragjury._core.workspace import Workspace
from ragjury._features.erasure.reach import RECORDS_PER_BATCH, Reach, quoted_as, reach_of
from ragjury._features.erasure.search import Found
from ragjury._features.erasure.sweep import is_rewritten_unasked
from ragjury._features.erasure.teaching import quoting_rubrics, taught_judges
from ragjury._store import runs
from ragjury._store.bulk import batches
from ragjury._store.database import Transaction
from ragjury._store.erasure import judging, records, results, reviews


@dataclass
class Preview:
    """What erasing some records removes.

    Attributes:
        streams: The number of records by their stream's name, and `runs` that of other outputs.
        passages: Those that go. `shared_passages` stay, because other outputs have them too.
        feedback: The number of clicks and problem reports.
        labels: The number of labels, old revisions included. They stay, and their `comments` go.
        replies: The cached replies and embeddings about the records' questions.
        untraced_replies: Those that name no question but may quote the records, and so go too.
        golden_cases: The number of cases that were made from the records, by dataset.
        judges: The names of the judges that have an example or a quoted comment from them.
        rubrics: The names of those that quote a comment on them, which they go on doing.
        other_turns: The records that stay, although they are in the same conversations.
        is_rewritten: Whether a SQLite file is small enough to be written anew without asking.
    """

    found: Found
    is_sqlite: bool
    is_rewritten: bool
    streams: Counter[str] = field(default_factory=Counter)
    first_logged: datetime | None = None
    last_logged: datetime | None = None
    passages: int = 0
    shared_passages: int = 0
    feedback: int = 0
    items: int = 0
    labels: int = 0
    comments: int = 0
    replies: int = 0
    untraced_replies: int = 0
    golden_cases: Counter[str] = field(default_factory=Counter)
    runs: Counter[str] = field(default_factory=Counter)
    judges: list[str] = field(default_factory=list)
    rubrics: list[str] = field(default_factory=list)
    other_turns: int = 0


def preview_erasure(workspace: Workspace, found: Found) -> Preview:
    """Count what erasing these records would remove. This changes nothing."""
    tally = _Tally(Preview(found, workspace.db.is_sqlite, is_rewritten_unasked(workspace)))
    for output_ids in batches(found.output_ids, RECORDS_PER_BATCH):
        with workspace.read("manage") as tx:
            tally.add(tx, reach_of(tx, records.load(tx, output_ids)))
    with workspace.read("manage") as tx:
        return tally.total(tx)


class _Tally:
    """Adds up the batches. What several of them reach counts once."""

    def __init__(self, preview: Preview) -> None:
        self._preview = preview
        self._passage_uses: Counter[int] = Counter()
        self._reply_keys: set[str] = set()
        self._since: datetime | None = None
        self._item_ids: set[int] = set()
        self._copied_outputs: set[int] = set()
        self._golden_cases: set[tuple[str, str]] = set()
        # By a stream's run id and a conversation's id, the number of its turns that go.
        self._turns: dict[int, Counter[str]] = {}

    def add(self, tx: Transaction, reach: Reach) -> None:
        preview = self._preview
        for record in reach.records:
            preview.streams[record.stream] += 1
            preview.first_logged = min(record.logged_at, preview.first_logged or record.logged_at)
            preview.last_logged = max(record.logged_at, preview.last_logged or record.logged_at)
            if conversation := reach.outputs[record.run_id][record.output_id].conversation_id:
                self._turns.setdefault(record.run_id, Counter())[conversation] += 1
        for run_id, keys in reach.keys_by_stream.items():
            preview.feedback += records.count_feedback_texts(tx, run_id, keys)

        logged = {record.output_id for record in reach.records}
        copied = set(reach.output_ids) - logged - self._copied_outputs
        self._copied_outputs |= copied
        self._passage_uses.update(results.count_passage_uses(tx, logged | copied))
        self._reply_keys |= judging.replies_about(tx, reach.subjects)
        if reach.records:
            self._since = min(reach.since, self._since or reach.since)
        self._item_ids |= reach.item_ids
        for case_id, datasets in reach.datasets.items():
            self._golden_cases.update((name, reach.cases[case_id]["id"]) for name in datasets)

    def total(self, tx: Transaction) -> Preview:
        preview = self._preview
        for run_id, keys in preview.found.unarrived.items():
            preview.feedback += records.count_feedback_texts(tx, run_id, keys)
        preview.shared_passages = results.count_shared_passages(tx, self._passage_uses)
        preview.passages = len(self._passage_uses) - preview.shared_passages
        preview.items = len(self._item_ids)
        preview.labels, remarks = reviews.labels_of(tx, self._item_ids)
        preview.comments = len(remarks)
        preview.judges = taught_judges(tx, self._item_ids, remarks)
        preview.rubrics = quoting_rubrics(tx, remarks)
        preview.replies = len(self._reply_keys)
        if self._since:
            quoted = quoted_as(
                labels=preview.labels,
                comments=preview.comments,
                golden_cases=len(self._golden_cases),
            )
            preview.untraced_replies = len(judging.untraced_replies(tx, self._since, quoted))
        preview.golden_cases.update(name for name, _ in sorted(self._golden_cases))
        preview.runs.update(runs.run_names(tx, sorted(self._copied_outputs)).values())
        for run_id, turns in self._turns.items():
            preview.other_turns += max(results.count_turns(tx, run_id, turns) - turns.total(), 0)
        return preview
