"""Saying which files a command has replaced."""

import os
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ragjury._render.console import Document, describe_replaced, describe_replaced_input


class Overwriting:
    """Those of some paths that have a file now, before they are written to."""

    def __init__(self, *paths: str | os.PathLike[str] | None) -> None:
        self._are_any_given = any(path is not None for path in paths)
        self._changed_at: dict[str, float] = {}
        for name in (os.fspath(path) for path in paths if path is not None):
            with suppress(OSError, ValueError, RuntimeError):  # The writer reports a bad path.
                self._changed_at[name] = Path(name).expanduser().stat().st_mtime
        self.files = list(self._changed_at)
        self._inputs: list[str] = []

    def of_data_from(
        self, names: Collection[str], read_at: datetime | None = None
    ) -> "Overwriting":
        """Note the files that the data was read from. Only their names were kept, or their stems.

        A file that has changed since `read_at` is no longer what was read.
        """
        for name in self.files:
            path = Path(name)
            is_as_read = read_at is None or self._changed_at[name] <= read_at.timestamp()
            if is_as_read and (path.name in names or path.stem in names):
                self._inputs.append(name)
        return self

    def told_in(self, document: Document, subject: str = "") -> Document:
        """Add the replaced files to a result. `subject` is what was written, such as "run"."""
        if self._are_any_given:
            document["replaced"] = self.files
        if subject:
            document["replaced_input"] = bool(self._inputs)
        for name in self.files:
            if name in self._inputs:
                document.messages.append(f"Warning: {describe_replaced_input(name, subject)}")
            else:
                document.parts.append(describe_replaced(name))
        return document
