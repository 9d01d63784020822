"""Rubrics from templates, files and the database. A stored version never changes."""

from functools import cache
from pathlib import Path
from typing import Any

from ragjury._core.workspace import Workspace, checked_name, tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._formatting import short_repr
from ragjury._paths import bundled
from ragjury._readers.documents import parse_document, read_document, validated
from ragjury._readers.files import is_file, read_text
from ragjury._records.review import PAIR_OPTIONS
from ragjury._records.rubric import Criterion, Rubric
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.review import queues

# For each mode of a queue, the template that it uses when no rubric is named.
DEFAULT_RUBRICS = {
    "answers": "answer_quality",
    "pairs": "preference",
    "passages": "passage_relevance",
}
# The rubric of every queue of golden cases. Its answers change a dataset, so it cannot be edited.
CASE_CHECK = Rubric.model_validate(
    {
        "name": "Check of golden cases",
        "criteria": [
            {
                "name": "decision",
                "type": "category",
                "question": "Is this case right?",
                "options": ["approved", "corrected", "rejected"],
            }
        ],
    }
)


@cache
def rubric_templates() -> dict[str, Rubric]:
    """The rubrics that ship with RagJury, by the names of their files."""
    files = sorted(bundled("data", "rubrics").glob("*.toml"))
    return {path.stem: read_document(path, Rubric) for path in files}


def rubric_versions(workspace: Workspace) -> dict[str, list[Rubric]]:
    """Each rubric's versions by its name, from the first. An unused template has one."""
    with workspace.read() as tx:
        stored = queues.rubric_versions(tx)
    stored.pop(CASE_CHECK.name, None)
    return {template.name: [template] for template in rubric_templates().values()} | stored


def find_rubric(workspace: Workspace, reference: str) -> Rubric:
    """The rubric in a file, or the newest version of a named rubric or template."""
    if is_file(reference):
        path = Path(reference).expanduser()
        return parse_rubric(read_text(path), path)
    template = rubric_templates().get(reference)
    name = template.name if template else tidy_name(reference)
    versions_by_name = rubric_versions(workspace)
    for candidate, versions in versions_by_name.items():
        if candidate.casefold() == name.casefold():
            return versions[-1]
    raise not_found_error("rubric or file", reference, versions_by_name)


def parse_rubric(text: str, path: Path) -> Rubric:
    """Read the text of a rubric's TOML or JSON file."""
    return validated_rubric(parse_document(text, path, object), str(path))


def validated_rubric(content: Any, where: str) -> Rubric:
    """Validate plain values as a rubric. The error for a fault in a criterion names it."""
    criteria = content.get("criteria") if isinstance(content, dict) else None
    for number, criterion in enumerate(criteria if isinstance(criteria, list) else (), 1):
        if not isinstance(criterion, dict):
            validated(criterion, Criterion, f"{where}, criterion {number}")
        elif name := str(criterion.get("name") or "").strip():
            validated(criterion, Criterion, f"{where}, criterion {short_repr(name)}")
        else:
            question = criterion.get("question")
            hint = f", which asks {short_repr(question)}," if question else ""
            raise InputError(f"{where}: criterion {number}{hint} has no name.")
    return validated(content, Rubric, where)


def check_new_rubric_name(workspace: Workspace, name: str) -> None:
    """Raise an `InputError` unless a new rubric can have this name."""
    with workspace.read() as tx:
        _check_new_name(tx, name)


def _check_new_name(tx: Transaction, name: str) -> None:
    if not name.strip():
        raise InputError("Give the rubric a name.")
    # `find_rubric` ignores case, and also knows a template by the name of its file.
    owners = {stem: template.name for stem, template in rubric_templates().items()}
    owners |= {taken: taken for taken in [*owners.values(), *queues.rubric_versions(tx)]}
    wanted = checked_name("rubric", name).casefold()
    for taken, owner in owners.items():
        if tidy_name(taken).casefold() == wanted:
            raise InputError(
                f"This name belongs to the rubric {short_repr(owner, 100)}. Choose another name, "
                "or edit that rubric."
            )


def save_rubric(workspace: Workspace, rubric: Rubric, *, is_new: bool = False) -> int:
    """Make this the rubric's newest version, and return its number.

    With `is_new`, it must not become a version of a rubric that exists.
    """
    with workspace.write() as tx:
        if is_new:
            advisory_lock(tx, LockName.RUBRICS)
            _check_new_name(tx, rubric.name)
        return store_rubric(tx, rubric, as_newest=True)


def store_rubric(tx: Transaction, rubric: Rubric, *, as_newest: bool = False) -> int:
    """The number of the latest version that equals this rubric, which is added if there is none.

    With `as_newest`, an equal version counts only if it is the newest.
    """
    advisory_lock(tx, LockName.RUBRICS)
    versions = queues.rubric_versions(tx).get(rubric.name, [])
    equal_numbers = [number for number, version in enumerate(versions, 1) if version == rubric]
    if equal_numbers and (not as_newest or equal_numbers[-1] == len(versions)):
        return equal_numbers[-1]

    new_versions = [rubric]
    template = next((t for t in rubric_templates().values() if t.name == rubric.name), None)
    if not versions and template is not None and template != rubric:
        # The first version of an edited template is the template itself.
        new_versions.insert(0, template)
    for number, version in enumerate(new_versions, len(versions) + 1):
        queues.add_rubric_version(tx, version, number)
    return len(versions) + len(new_versions)


def rubric_fits(rubric: Rubric, mode: str) -> bool:
    """Whether a queue of this mode can use the rubric."""
    criteria = [criterion for criterion in rubric.criteria if criterion.type != "comment"]
    are_preferences = [
        criterion.type == "category" and criterion.options == PAIR_OPTIONS for criterion in criteria
    ]
    if mode == "pairs":
        return bool(criteria) and all(are_preferences)
    if mode == "passages":
        return bool(criteria) and criteria[0].points[:1] == [0] and not criteria[0].optional
    return not any(are_preferences)


def require_fit(rubric: Rubric, mode: str) -> None:
    """Raise an `InputError` that gives the reason, unless a queue of this mode can use a rubric."""
    if rubric_fits(rubric, mode):
        return
    reasons = {
        "answers": "it compares two answers",
        "pairs": f"every criterion must be a category with the options {', '.join(PAIR_OPTIONS)}",
        "passages": "its first criterion must be a required scale from 0, for not relevant",
    }
    raise InputError(
        f"A queue of {mode} cannot use the rubric {short_repr(rubric.name)}: {reasons[mode]}."
    )
