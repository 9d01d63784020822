"""What is recorded about how a run was made: its parameters, a note, and the git commit."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ragjury._errors import InputError
from ragjury._features.runs.drafts import RunDraft
from ragjury._formatting import format_list, short_repr
from ragjury._records.run import flattened
from ragjury._records.storable import storable
from ragjury._targets import secrets

MAX_NOTE_LENGTH = 10_000
_MAX_PARAMETERS = 500
_MAX_NAME_LENGTH = 100
# Every list of runs loads these, and there is room for several long prompts.
_MAX_PARAMETERS_LENGTH = 100_000


@dataclass(frozen=True)
class RunDetails:
    """What a user says about a new run."""

    parameters: Mapping[str, Any] = field(default_factory=dict)
    note: str = ""
    # What the user should know about how the parameters were recorded.
    remarks: Sequence[str] = ()

    @classmethod
    def checked(cls, parameters: Mapping[str, Any] | None, note: str | None) -> "RunDetails":
        """The details as they can be stored. Raises an `InputError` if they cannot be."""
        given = {} if parameters is None else as_mapping(parameters)
        return cls(
            checked_parameters(given),
            checked_note("" if note is None else note),
            unrecorded_notes(given),
        )

    def masked(self) -> "RunDetails":
        """The details without personal data."""
        from ragjury._safety.masking import masked

        return replace(self, parameters=masked(dict(self.parameters)), note=masked(self.note))

    def added_to(self, draft: RunDraft) -> RunDraft:
        """A draft with these details."""
        recorded = {"parameters": dict(self.parameters)} if self.parameters else {}
        return replace(
            draft,
            provenance=draft.provenance | recorded,
            note=self.note,
            pairing=replace(draft.pairing, notes=[*draft.pairing.notes, *self.remarks]),
        )


def as_mapping(parameters: Any) -> Mapping[str, Any]:
    """Parameters as a mapping. They may also be a row of a DataFrame."""
    if getattr(parameters, "ndim", None) == 1 and hasattr(parameters, "to_dict"):
        parameters = parameters.to_dict()
    if not isinstance(parameters, Mapping):
        raise InputError(
            f'parameters is a dict such as {{"top_k": 5}}, not a {type(parameters).__name__}.'
        )
    return parameters


def unrecorded_notes(parameters: Mapping[str, Any]) -> list[str]:
    """Say which parameters are stored only in part, so that two runs may seem to agree in them."""
    names = secrets.unrecorded(parameters)
    reason = "A URL's password and query, and an object's contents, may hold a secret."
    return [f"Only part of {format_list(names)} is recorded. {reason}"] if names else []


def checked_parameters(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters as they are stored: plain JSON, without secrets."""
    try:
        recorded: dict[str, Any] = secrets.recordable(as_mapping(parameters))
    except RecursionError:
        raise InputError("The parameters are nested too deeply, or hold themselves.") from None
    for name in recorded:
        if not (0 < len(name) <= _MAX_NAME_LENGTH and name.isprintable() and name.strip()):
            raise InputError(
                f"A parameter's name needs 1 to {_MAX_NAME_LENGTH} printable characters, "
                f"not {short_repr(name)}."
            )
    if (count := len(list(flattened(recorded)))) > _MAX_PARAMETERS:
        raise InputError(f"A run has at most {_MAX_PARAMETERS} parameters, not {count:,}.")
    if len(json.dumps(recorded, ensure_ascii=False)) > _MAX_PARAMETERS_LENGTH:
        raise InputError(f"A run's parameters have at most {_MAX_PARAMETERS_LENGTH:,} characters.")
    return recorded


def checked_note(note: str) -> str:
    """A note as it is stored."""
    if not isinstance(note, str):
        raise InputError(f"A note is a text, not {short_repr(note)}.")
    if len(note) > MAX_NOTE_LENGTH:
        raise InputError(f"A note has at most {MAX_NOTE_LENGTH:,} characters, not {len(note):,}.")
    return storable(note).strip()


def git_commit() -> dict[str, Any]:
    """Describe the commit of the working folder. It is empty outside a git repository.

    Untracked files do not count as changes, since a run's own outputs are usually among them.
    """
    try:
        return {
            "commit": _git("rev-parse", "HEAD"),
            "uncommitted_changes": bool(_git("status", "--porcelain", "--untracked-files=no")),
        }
    except (OSError, subprocess.SubprocessError):
        return {}


def _git(*arguments: str) -> str:
    # Without the option, `status` could make the user's own git command fail for a lock.
    command = ["git", "--no-optional-locks", *arguments]
    process = subprocess.run(command, capture_output=True, check=True, timeout=20)
    return process.stdout.decode(errors="replace").strip()
