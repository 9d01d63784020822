"""Erasing a record's words from the topics of sampled cases.

A topic is named by the words of all the traffic that was in it, sampled or not.
"""

from collections import defaultdict

from ragjury._core.workspace import Workspace
from ragjury._features.erasure.search import Found
from ragjury._records.case import GoldenRow
from ragjury._records.names import numbered
from ragjury._records.stream import TOPIC
from ragjury._store import runs, streams
from ragjury._store.bulk import batches
from ragjury._store.database import LockName, advisory_lock
from ragjury._store.erasure import golden, records
from ragjury.text import answer_tokens

_SEPARATOR = ", "
_NO_WORDS = "erased words"


def erase_from_topics(workspace: Workspace, found: Found) -> None:
    """Rename the topics that have a word of these records, and of no sampled case that stays."""
    with workspace.read() as tx:
        samples = {
            stream.name: golden.sampled_from(tx, stream.name)
            for stream in streams.list_streams(tx)
            if found.output_ids and found.stream in (None, stream.name)
        }
    for stream, sampled in samples.items():
        if sampled:
            _rename_topics(workspace, sampled, _erased_words(workspace, found, stream, sampled))


def _words_of_topic(case: GoldenRow) -> list[str]:
    topic = case["tags"].get(TOPIC)
    return topic.split(_SEPARATOR) if isinstance(topic, str) else []


def _erased_words(
    workspace: Workspace, found: Found, stream: str, sampled: dict[int, GoldenRow]
) -> set[str]:
    in_topics = {word for case in sampled.values() for word in _words_of_topic(case)}
    staying = {case["id"] for case in sampled.values()}
    erased: set[str] = set()
    for output_ids in batches(found.output_ids):
        with workspace.read() as tx:
            ids = [each.output_id for each in records.load(tx, output_ids) if each.stream == stream]
            for case in runs.load_cases(tx, ids).values():
                staying.discard(case.id)
                erased |= in_topics.intersection(answer_tokens(case.question or ""))
    for row in sampled.values():
        if row["id"] in staying:
            erased.difference_update(answer_tokens(row.get("question", "")))
    return erased


def _rename_topics(workspace: Workspace, sampled: dict[int, GoldenRow], erased: set[str]) -> None:
    ids_by_words = defaultdict(list)
    for case_id, case in sampled.items():
        ids_by_words[tuple(_words_of_topic(case))].append(case_id)
    taken = set(map(_SEPARATOR.join, ids_by_words))
    for words, case_ids in ids_by_words.items():
        if erased.isdisjoint(words):
            continue
        shortened = _SEPARATOR.join(word for word in words if word not in erased) or _NO_WORDS
        # The number that keeps two topics apart counts as a word of its own.
        name = next(each for each in numbered(shortened, _SEPARATOR) if each not in taken)
        taken.add(name)
        with workspace.write() as tx:
            advisory_lock(tx, LockName.IMPORTS)
            golden.rename_topic(tx, case_ids, _SEPARATOR.join(words), name)
