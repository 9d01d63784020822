"""Gathering a reply that comes in parts."""

import re
import time
from typing import Any

from ragjury._targets.chat import CALL_PIECES, joined_calls
from ragjury._targets.outputs import LIST_FIELDS
from ragjury._targets.system import Row

# A text that a model may write as one token.
_TOKEN = re.compile(r"\s?\S{1,4}")


class StreamedReply:
    """Gathers the parts of a reply, and notes when its first words came."""

    def __init__(self) -> None:
        self._started_at = time.perf_counter()
        self._fields: Row = {}
        self._texts: list[str] = []
        # For each text, the form of the part that had it.
        self._shapes: list[object] = []
        self._call_pieces: list[Row] | None = None

    @property
    def elapsed_s(self) -> float:
        """The time since the question was put."""
        return time.perf_counter() - self._started_at

    def add(self, part: Any, row: Row) -> None:
        """Add a part, and the row that was read from it. Most fields replace the earlier ones."""
        text = row.get("answer")
        if text not in (None, ""):
            self._fields.setdefault("first_token_ms", self.elapsed_s * 1000)
            self._texts.append(str(text))
            self._shapes.append(set(part) if isinstance(part, dict) else type(part))
        for name, value in row.items():
            if name == CALL_PIECES:
                self._call_pieces = self._call_pieces or []
                self._call_pieces += value
            elif name == "tags":
                self._fields[name] = self._fields.get(name, {}) | value
            elif name in LIST_FIELDS and isinstance(value, list):
                self._extend(name, value, is_with_text=bool(text))
            elif value is not None and name != "answer":
                self._fields[name] = value

    def _extend(self, name: str, items: list[Any], *, is_with_text: bool) -> None:
        so_far = self._fields.setdefault(name, [])
        # A part may list all that has happened, instead of what is new.
        has_all = items[: len(so_far)] == so_far and (is_with_text or len(items) > len(so_far))
        so_far += items[len(so_far) :] if has_all else items

    @property
    def row(self) -> Row:
        """The whole reply."""
        row = dict(self._fields)
        if self._texts:
            row["answer"] = "".join(self._texts[:-1] if self._ends_with_all() else self._texts)
        if self._call_pieces is not None and not row.get("tool_calls"):
            row["tool_calls"] = joined_calls(self._call_pieces)
        return row

    def _ends_with_all(self) -> bool:
        """Whether the stream ends with the whole answer once more, as some do.

        A model's own stream never does, and "2", "0", "20" are the pieces of a year.
        """
        *earlier, last = self._texts
        if last != "".join(earlier):
            return False
        if self._shapes[-1] != self._shapes[-2]:
            return self._call_pieces is None or "tool_calls" in self._fields
        return self._call_pieces is None and len(earlier) > 1 and not _TOKEN.fullmatch(last)
