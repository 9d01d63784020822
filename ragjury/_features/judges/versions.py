"""Making, changing and finding named judges. A change adds a version, and alters none."""

import json
import re
from collections.abc import Collection
from dataclasses import replace

from ragjury._core.workspace import Workspace, checked_name, tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._features.judges.labels import load_labels
from ragjury._features.review import DEFAULT_RUBRICS, find_rubric, queue_named, rubric_fits
from ragjury._formatting import format_list, short_repr
from ragjury._judge.endpoints import DEFAULT_JUDGE_MODEL, JudgeNotConfigured, judge_endpoint
from ragjury._records.judge import Definition, JudgeVersion, NamedJudge, Origin
from ragjury._records.review import Queue
from ragjury._records.rubric import Criterion, Rubric
from ragjury._records.storable import storable
from ragjury._store import judges
from ragjury._store.database import LockName, Transaction, advisory_lock

JUDGEABLE_TYPES = ("scale", "yes_no", "category")
# Every call repeats the instructions and the examples.
MAX_INSTRUCTIONS_LENGTH = 10_000
_MAX_QUESTION_LENGTH = 1_000
_MAX_EXAMPLES = 12
_MAX_EXAMPLES_LENGTH = 100_000
# In a list of metrics, these separate names, options and versions.
_RESERVED_CHARACTERS = re.compile(r"[,.@]")


def list_judges(workspace: Workspace) -> list[NamedJudge]:
    """List the judges, newest first."""
    with workspace.read() as tx:
        return judges.list_judges(tx)


def find_judge(workspace: Workspace, name: str) -> NamedJudge:
    """Find a judge by its name, or by that of its metric."""
    with workspace.read() as tx:
        return _named(tx, name)


def _named(tx: Transaction, name: str) -> NamedJudge:
    if judge := judges.named(tx, storable(tidy_name(name)).removeprefix("judge.")):
        return judge
    known = judges.names(tx)
    raise not_found_error("judge", name, known, "" if known else "No judge has been created yet.")


def default_model(workspace: Workspace) -> str:
    """The model of a new judge: the connected one, or else the default."""
    try:
        return judge_endpoint(workspace.judge_model).model
    except JudgeNotConfigured:
        return workspace.judge_model or DEFAULT_JUDGE_MODEL
    except InputError:
        return ""  # Another server than OpenAI's has no default.


def create_judge(
    workspace: Workspace,
    name: str,
    *,
    queue: str | None = None,
    rubric: str | None = None,
    criterion: str | None = None,
    instructions: str | None = None,
    model: str | None = None,
    origin: Origin = Origin.WRITTEN,
    mode: str | None = None,
) -> NamedJudge:
    """Make a judge of a criterion of a queue's rubric, or of a rubric that has no labels yet.

    Its first version has the reviewers' guidelines as its instructions, unless others are given.
    `mode` says what a rubric is used on, where the caller knows that.
    """
    name = _checked_judge_name(name)
    if (queue is None) == (rubric is None):
        raise InputError("A judge needs either a queue of labels or a rubric.")
    if queue is None:
        stored_queue, its_rubric = None, find_rubric(workspace, rubric or "")
        mode = mode or _mode_of(workspace, its_rubric)
    else:
        with workspace.read() as tx:
            stored_queue = queue_named(tx, queue)
        if stored_queue.dataset:
            raise InputError(f"{short_repr(queue)} is a queue of golden cases, with no answers.")
        its_rubric, mode = stored_queue.rubric, stored_queue.mode
    chosen = _criterion_of(its_rubric, criterion or name, is_named=criterion is not None)
    definition = Definition(
        question=chosen.question,
        instructions=its_rubric.guidelines if instructions is None else instructions,
        model=default_model(workspace) if model is None else model,
        temperature=float(workspace.settings.judge.temperature),
    )
    definition = _checked(definition)
    with workspace.write() as tx:
        advisory_lock(tx, LockName.JUDGES)
        _require_free(tx, name)
        judge_id = judges.add(tx, name, mode, chosen, stored_queue.id if stored_queue else None)
        judges.add_version(tx, judge_id, definition, origin, None, workspace.actor.name)
        return _named(tx, name)


def check_new_judge(
    workspace: Workspace, name: str, question: str, instructions: str, model: str | None
) -> None:
    """Raise an `InputError` if `create_judge` would refuse this name, these texts or this model."""
    with workspace.read() as tx:
        _require_free(tx, _checked_judge_name(name))
    model = default_model(workspace) if model is None else model
    _checked(Definition(question=question, instructions=instructions, model=model))


def _checked_judge_name(name: str) -> str:
    name = checked_name("judge", name)
    if _RESERVED_CHARACTERS.search(name):
        raise InputError(f"A judge's name has no comma, dot or @, unlike {short_repr(name)}.")
    return name


def _require_free(tx: Transaction, name: str) -> None:
    if name.casefold() in map(str.casefold, judges.names(tx)):
        raise InputError(f"A judge named {short_repr(name)} exists already. Edit that one.")


def _mode_of(workspace: Workspace, rubric: Rubric) -> str:
    if rubric_fits(rubric, "pairs"):
        return "pairs"
    of_passages = find_rubric(workspace, DEFAULT_RUBRICS["passages"])
    return "passages" if rubric.name == of_passages.name else "answers"


def _criterion_of(rubric: Rubric, name: str, *, is_named: bool) -> Criterion:
    """The criterion of this name. Unless it `is_named`, a rubric's only one will do too."""
    usable = [criterion for criterion in rubric.criteria if criterion.type in JUDGEABLE_TYPES]
    for criterion in usable:
        if criterion.name.casefold() == tidy_name(name).casefold():
            return criterion
    if len(usable) == 1 and not is_named:
        return usable[0]
    choices = f"Choose one of {format_list(c.name for c in usable)}" if usable else "It has none"
    raise InputError(
        f"A judge answers one criterion of {short_repr(rubric.name)} that is a scale, a yes/no or "
        f"a single category. {choices}."
    )


def _checked(definition: Definition) -> Definition:
    """The definition with tidy texts. Raises an `InputError` if it is past a limit."""
    texts = {}
    for field, limit in (
        ("question", _MAX_QUESTION_LENGTH),
        ("instructions", MAX_INSTRUCTIONS_LENGTH),
        ("model", 200),
    ):
        text = getattr(definition, field)
        if not isinstance(text, str):
            raise InputError(f"A judge's {field} must be a text, not {short_repr(text)}.")
        if len(text) > limit:
            raise InputError(f"A judge's {field} may have {limit:,} characters, not {len(text):,}.")
        # A browser sends its line ends as CRLF, which is no change to the text.
        texts[field] = "\n".join(storable(text).strip().splitlines())
    if not (texts["model"] and texts["model"].isprintable()):
        raise InputError("A judge needs the name of a model. Give it, or set RAGJURY_JUDGE_MODEL.")
    size = sum(len(json.dumps(each.shown, ensure_ascii=False)) for each in definition.examples)
    if len(definition.examples) > _MAX_EXAMPLES or size > _MAX_EXAMPLES_LENGTH:
        raise InputError(
            f"A judge has at most {_MAX_EXAMPLES} examples, with {_MAX_EXAMPLES_LENGTH:,} "
            "characters in all. Remove one first."
        )
    return replace(
        definition,
        question=texts["question"],
        instructions=texts["instructions"],
        model=texts["model"],
    )


def edit_judge(
    workspace: Workspace,
    name: str,
    *,
    parent: int | None = None,
    question: str | None = None,
    instructions: str | None = None,
    model: str | None = None,
    without_examples: Collection[int] = (),
    queue: str | None = None,
) -> NamedJudge:
    """Put a changed copy of a version in force, or give the judge another queue.

    `without_examples` are the ids of the items that are examples no longer.
    """
    with workspace.write() as tx:
        advisory_lock(tx, LockName.JUDGES)
        judge = _named(tx, name)
        if queue is not None:
            judges.set_queue(tx, judge.id, _fitting(judge, queue_named(tx, queue)).id)
        base = judge.version(parent)
        earlier = base.definition
        if unknown := set(without_examples) - {example.item for example in earlier.examples}:
            raise InputError(f"Item {min(unknown)} is no example of version {base.number}.")
        definition = Definition(
            question=earlier.question if question is None else question,
            instructions=earlier.instructions if instructions is None else instructions,
            model=earlier.model if model is None else model,
            examples=tuple(each for each in earlier.examples if each.item not in without_examples),
            temperature=float(workspace.settings.judge.temperature),
        )
        if _checked(definition) != earlier:
            _add_in_force(tx, workspace, judge, definition, Origin.WRITTEN, base)
        elif queue is None:
            raise InputError(f"Nothing differs from version {base.number}, so nothing was saved.")
        return _named(tx, name)


def fits(judge: NamedJudge, queue: Queue) -> bool:
    """Whether a queue's labels answer the judge's criterion."""
    return queue.mode == judge.mode and judge.criterion in queue.rubric.criteria


def _fitting(judge: NamedJudge, queue: Queue) -> Queue:
    if not fits(judge, queue):
        raise InputError(
            f"{short_repr(queue.name)} is no queue of {judge.mode} with the criterion "
            f"{short_repr(judge.criterion.name)}, worded as for this judge."
        )
    return queue


def add_example(
    workspace: Workspace, name: str, item_id: int, parent: int | None = None
) -> NamedJudge:
    """Put a copy of a version in force, with a labelled item as an example."""
    judge = find_judge(workspace, name)
    example = load_labels(workspace, judge).development_item(item_id).as_example(judge.criterion)
    with workspace.write() as tx:
        advisory_lock(tx, LockName.JUDGES)
        judge = _named(tx, name)
        base = with_added_examples(judge, judge.version(parent))
        if example in base.definition.examples:
            raise InputError(f"Item {item_id} is an example of version {base.number} already.")
        others = [other for other in base.definition.examples if other.item != item_id]
        definition = replace(base.definition, examples=(*others, example))
        _add_in_force(tx, workspace, judge, definition, Origin.EXAMPLE, base)
        return _named(tx, name)


def with_added_examples(judge: NamedJudge, version: JudgeVersion) -> JudgeVersion:
    """The version in force, if that is this one with examples added; otherwise this one.

    Several of one version's disagreements can then become examples, one after the other.
    """
    ancestor = judge.in_force
    while ancestor.number != version.number and ancestor.origin is Origin.EXAMPLE:
        ancestor = judge.version(ancestor.parent)
    return judge.in_force if ancestor.number == version.number else version


def _add_in_force(
    tx: Transaction,
    workspace: Workspace,
    judge: NamedJudge,
    definition: Definition,
    origin: Origin,
    parent: JudgeVersion,
) -> None:
    if parent.origin is Origin.RECORDED and definition.model == parent.definition.model:
        definition = replace(definition, model=default_model(workspace))
    author = workspace.actor.name
    number = judges.add_version(tx, judge.id, _checked(definition), origin, parent.number, author)
    judges.put_in_force(tx, judge.id, number)


def add_version(
    workspace: Workspace, judge: NamedJudge, definition: Definition, origin: Origin, parent: int
) -> JudgeVersion:
    """Store a version without putting it in force."""
    with workspace.write() as tx:
        advisory_lock(tx, LockName.JUDGES)
        judge_id = _named(tx, judge.name).id
        author = workspace.actor.name
        number = judges.add_version(tx, judge_id, _checked(definition), origin, parent, author)
        return _named(tx, judge.name).version(number)


def restore_version(workspace: Workspace, name: str, number: int) -> NamedJudge:
    """Put any stored version in force."""
    with workspace.write() as tx:
        advisory_lock(tx, LockName.JUDGES)
        judge = _named(tx, name)
        judges.put_in_force(tx, judge.id, judge.version(number).number)
        return _named(tx, name)


def delete_judge(workspace: Workspace, name: str) -> None:
    """Delete a judge with its versions, unless a run has scores that name one of them."""
    with workspace.write() as tx:
        advisory_lock(tx, LockName.JUDGES)
        judge = _named(tx, name)
        if scored := judges.scored_runs(tx, judge.name):
            raise InputError(
                f"{short_repr(judge.name)} has scored {format_list(scored)}, so it stays."
            )
        judges.remove(tx, judge.id)
