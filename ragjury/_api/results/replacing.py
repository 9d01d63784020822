"""Saying which files a command has replaced."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ragjury._readers.files import is_file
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
        # For each file that the data was read from, whether that is known by more than its name.
        self._inputs: dict[str, bool] = {}

    def of_data_from(
        self, names: Collection[str], read_at: datetime | None = None, paths: Iterable[str] = ()
    ) -> "Overwriting":
        """Note the files that the data was read from, by their `paths` where those still exist.

        Otherwise only their names or stems can tell, and only of a file unchanged since `read_at`.
        """
        present = [Path(path) for path in paths if is_file(path)]
        lost = set(names).difference(*((path.name, path.stem) for path in present))
        for name in self.files:
            path = Path(name).expanduser()
            is_as_read = read_at is None or self._changed_at[name] <= read_at.timestamp()
            if any(map(path.samefile, present)):
                self._inputs[name] = True
            elif is_as_read and (path.name in lost or path.stem in lost):
                self._inputs[name] = False
        return self

    def told_in(self, document: Document, subject: str = "") -> Document:
        """Add the replaced files to a result. `subject` is what was written, such as "run"."""
        if self._are_any_given:
            document["replaced"] = self.files
        if subject:
            document["replaced_input"] = bool(self._inputs)
        for name in self.files:
            if name in self._inputs:
                warning = describe_replaced_input(name, subject, is_certain=self._inputs[name])
                document.messages.append(f"Warning: {warning}")
            else:
                document.parts.append(describe_replaced(name))
        return document
