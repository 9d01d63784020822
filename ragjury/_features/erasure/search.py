"""Finding what to erase: one record, a user's records, or those past a retention period."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from ragjury._core.user_keys import UserKeys, load_user_keys, user_in_stream
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.monitoring import stream_named
from ragjury._formatting import short_repr
from ragjury._readers.events import read_id
from ragjury._records.case import is_erased_id
from ragjury._records.stream import ErasureCause, StreamInfo
from ragjury._store import streams
from ragjury._store.database import Transaction
from ragjury._store.erasure import marks, records
from ragjury._store.schema import now

_MAX_RETENTION_DAYS = 36_500


@dataclass(frozen=True)
class UserHashing:
    """How the users of some streams' records are hashed, as this process sees it.

    Attributes:
        has_key: Whether this process hashes new records with a key.
        keyed: The number of records under a key that it has, and `unkeyed` under none.
        unsearchable: By the id of each key that it lacks, the records among which it finds nobody.
        anonymous: The number of records that were logged without a user.
        last_unkeyed: The time of the newest record under no key, and `last_keyed` under any.
    """

    has_key: bool
    keyed: int
    unkeyed: int
    unsearchable: dict[str, int]
    anonymous: int
    last_unkeyed: datetime | None
    last_keyed: datetime | None

    @property
    def searched(self) -> int:
        """The number of records among which a user can be found."""
        return self.keyed + self.unkeyed

    @property
    def has_lapsed(self) -> bool:
        """Whether a process without the key has logged since one with a key last did."""
        return bool(self.last_unkeyed and self.last_keyed and self.last_unkeyed > self.last_keyed)


@dataclass(frozen=True)
class Found:
    """The records to erase.

    Attributes:
        stream: The name of the stream that was searched, or `None` if all were.
        unarrived: By a stream's run id, the ids that so far have only feedback or waiting spans.
        was_erased: Whether the one record that was asked for had been erased before.
        hashing: For a user, which records could be searched.
    """

    cause: ErasureCause
    stream: str | None
    output_ids: list[int]
    unarrived: dict[int, set[str]] = field(default_factory=dict)
    was_erased: bool = False
    hashing: UserHashing | None = None

    @property
    def count(self) -> int:
        """The number of records, with those that have arrived only in part."""
        return len(self.output_ids) + sum(map(len, self.unarrived.values()))

    @property
    def is_complete(self) -> bool:
        """Whether every record that may be the user's could be searched."""
        return not (self.hashing and self.hashing.unsearchable)


def find_record(workspace: Workspace, stream_name: str, record_id: object) -> Found:
    """Find a record by the id that it was logged with. An unknown id raises an `InputError`."""
    # Masking is imported only where it is used, because it loads phonenumbers.
    from ragjury._safety.masking import masked_id

    key = read_id(record_id, "A record's id")
    keys = {key, masked_id(key)}
    with workspace.read("manage") as tx:
        stream = stream_named(tx, stream_name)
        if output_ids := records.with_keys(tx, stream.run_id, keys):
            return Found("record", stream.name, output_ids)
        waiting = {trace_id for trace_id, _, _ in records.waiting_spans(tx, stream.run_id)}
        if unarrived := keys & (waiting | records.early_feedback(tx, stream.run_id).keys()):
            return Found("record", stream.name, [], {stream.run_id: unarrived})
        is_placeholder = is_erased_id(key) and streams.outputs_by_key(tx, stream.run_id, [key])
        if is_placeholder or marks.erased_records(tx, stream.run_id, keys):
            return Found("record", stream.name, [], was_erased=True)
    raise InputError(f"The stream {short_repr(stream.name)} has no record {short_repr(key)}.")


def find_user(workspace: Workspace, stream_name: str | None, user: object) -> Found:
    """Find a user's records in a stream, or with `None` in all, under every key and under none."""
    user_id = read_id(user, "A user's id")
    user_keys = load_user_keys()
    # A trace's user is hashed twice: when its span arrives, and again as the record's user.
    in_spans = user_keys.every_hash_in_spans(user_id)
    output_ids = []
    unarrived = {}
    with workspace.read("manage") as tx:
        searched = _streams(tx, stream_name)
        for stream in searched:
            texts = (user_in_stream(stream.run_id, each) for each in (user_id, *in_spans))
            output_ids += records.of_user(tx, stream.run_id, user_keys.every_hash(texts))
            if trace_ids := _waiting_traces_of(tx, stream, in_spans):
                unarrived[stream.run_id] = trace_ids
        hashing = _hashing(tx, searched, user_keys)
    name = None if stream_name is None else searched[0].name
    return Found("user", name, sorted(output_ids), unarrived, hashing=hashing)


def _streams(tx: Transaction, name: str | None) -> list[StreamInfo]:
    if name is not None:
        return [stream_named(tx, name)]
    if every_stream := streams.list_streams(tx):
        return every_stream
    raise InputError("This database has no stream, so nothing was searched.")


def _waiting_traces_of(tx: Transaction, stream: StreamInfo, hashes: Collection[str]) -> set[str]:
    return {
        trace_id
        for trace_id, span, _ in records.waiting_spans(tx, stream.run_id)
        for attribute in span.get("attributes", ())
        if attribute.get("key") == "user.id" and attribute["value"].get("stringValue") in hashes
    }


def find_expired(workspace: Workspace, stream_name: str, days: int | None) -> Found:
    """Find the records that a retention period of this many days, if any, would erase now."""
    if days is None:
        with workspace.read("manage") as tx:
            return Found("retention", stream_named(tx, stream_name).name, [])
    if type(days) is not int or not 1 <= days <= _MAX_RETENTION_DAYS:
        raise InputError(
            f"A retention period is from 1 to {_MAX_RETENTION_DAYS:,} whole days, "
            f"not {short_repr(days)}."
        )
    cutoff = now() - timedelta(days=days)
    with workspace.read("manage") as tx:
        stream = stream_named(tx, stream_name)
        output_ids = records.logged_before(tx, stream.run_id, cutoff)
        times = records.early_feedback(tx, stream.run_id)
        for trace_id, _, arrived_at in records.waiting_spans(tx, stream.run_id):
            times[trace_id] = max(arrived_at, times.get(trace_id, arrived_at))
    stale = {key for key, time in times.items() if time < cutoff}
    return Found("retention", stream.name, output_ids, {stream.run_id: stale} if stale else {})


def user_hashing(workspace: Workspace, stream: StreamInfo) -> UserHashing:
    """Say how a stream's users are hashed."""
    with workspace.read() as tx:
        return _hashing(tx, [stream], load_user_keys())


def _hashing(tx: Transaction, searched: Sequence[StreamInfo], user_keys: UserKeys) -> UserHashing:
    kinds = [kind for stream in searched for kind in records.hash_kinds(tx, stream.run_id)]
    counts: Counter[str | None] = Counter()
    for key_id, count, _ in kinds:
        counts[key_id] += count
    return UserHashing(
        has_key=bool(user_keys.keys),
        keyed=sum(counts[key_id] for key_id in user_keys.ids),
        unkeyed=counts[""],
        unsearchable={key: n for key, n in counts.items() if key and key not in user_keys.ids},
        anonymous=counts[None],
        last_unkeyed=max((time for key_id, _, time in kinds if key_id == ""), default=None),
        last_keyed=max((time for key_id, _, time in kinds if key_id), default=None),
    )
