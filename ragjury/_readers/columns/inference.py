"""Giving fields and scores to the columns whose names are usual and whose content fits."""

from collections.abc import Collection

from ragjury._readers.cells import split_unit
from ragjury._readers.columns import scores
from ragjury._readers.columns.column import Basis, Columns
from ragjury._readers.columns.content import TEXT_KINDS, fitting_field, is_boolean
from ragjury._readers.columns.destination import MESSAGES, TAG, TEXT_FIELDS, Destination
from ragjury._readers.columns.names import (
    GOLDEN_COUNTERPARTS,
    Claim,
    claim_of,
    is_known,
    time_field_of,
    words_of,
)
from ragjury._readers.literals import structure_in
from ragjury._readers.payloads import text_in
from ragjury._readers.table import plain_name
from ragjury._records.case import is_golden

# The keys of a passage's own id. A vector store makes up the `id` of LangChain's documents.
_PASSAGE_ID_KEYS = ("doc_id", "document_id", "doc_uri", "chunk_id", "id")


def former_reading(name: str) -> str | None:
    """What a column would be read as by its name alone, if that is a tag or a label."""
    plain = plain_name(name)
    if not is_known(plain):
        return TAG
    return plain if plain.startswith(("expected_", "predicted_")) else None


def infer_columns(columns: Columns, rejected: Collection[str]) -> None:
    """Read the columns that are left, and the paths into them, except those in `rejected`."""
    names = [name for name in _open_names(columns) if name not in rejected]
    claims = {name: claim for name in names if (claim := _claim(columns, name))}
    for name in sorted(claims, key=lambda name: claims[name].rank):
        _take(columns, name, claims[name])
    if columns.role == "outputs":
        _infer_passage_ids(columns, rejected)
        _infer_scores(columns, names)


def _open_names(columns: Columns) -> list[str]:
    """The free columns, labels such as `expected_answer`, and the paths into wrapping objects."""
    headers = [
        column.name
        for column in columns
        if column.is_free
        or (column.basis is Basis.NAME and former_reading(column.name) == column.field)
    ]
    paths = [
        path
        for path in columns.survey.paths
        if columns.get(path).is_free
        if (parent := columns[columns.survey.parent_of(path)]).is_free
        or parent.field in TEXT_FIELDS
    ]
    return headers + paths


def _claim(columns: Columns, name: str) -> Claim | None:
    is_golden_file = columns.role == "golden"
    claim = claim_of(name, is_golden=is_golden_file)
    if claim is None:
        field = time_field_of(name)
        cells = columns.survey.values(name) if field else []
        # "2.5 s" states its own unit.
        has_units = bool(cells) and all(split_unit(cell)[1] for cell in cells)
        claim = Claim(field, 1) if field and has_units else None
    if claim is None or not is_golden_file or is_golden(claim.destination.field):
        return claim
    # In a golden file, passages are the gold ones, unless their name says that they were retrieved.
    is_retrieved = "retriev" in words_of(name)
    if claim.destination.field == "contexts" and not is_retrieved:
        return claim._replace(destination=Destination(GOLDEN_COUNTERPARTS["contexts"]))
    if words_of(name.rpartition(".")[2]) in ("answer", "답변", "回答"):
        return claim._replace(destination=Destination("reference"))
    return None


def _take(columns: Columns, name: str, claim: Claim) -> None:
    column = columns.get(name)
    field = fitting_field(columns.survey, name, claim.destination.field)
    if field is None or field == column.field:
        return
    if claim.is_weak and field in TEXT_FIELDS and not _holds_sentences(columns, name, field):
        return
    if field == "reference" and _holds_verdicts(columns, name):
        return
    if columns.holder_of(field) is None:
        destination = Destination(field, claim.destination.options)
        columns.assign(name, destination, Basis.INFERRED, former_reading(name))
    elif not claim.is_weak and field != "id" and column.is_free:
        column.claim = field


def _holds_verdicts(columns: Columns, name: str) -> bool:
    """Whether a column such as `correct_answer` is true or false, beside answers in sentences."""
    survey = columns.survey
    answer = columns.holder_of("answer")
    are_booleans = all(map(is_boolean, survey.values(name)))
    return are_booleans and answer is not None and survey.is_free_text(answer.name)


def _holds_sentences(columns: Columns, name: str, field: str) -> bool:
    survey = columns.survey
    cells = [structure_in(cell) for cell in survey.values(name)]
    if field == "reference" and words_of(name) == "answers":
        return all(not isinstance(cell, int | float) for cell in cells)
    if all(isinstance(cell, list | dict) for cell in cells):
        return all(text_in(cell, TEXT_KINDS[field]) for cell in cells)
    return survey.is_free_text(name)


def _infer_passage_ids(columns: Columns, rejected: Collection[str]) -> None:
    """Take the retrieved ids from inside the passages, where each is an object that has one."""
    passages = columns.holder_of("contexts")
    paths = columns.survey.paths
    if not passages or columns.holder_of("context_ids") or f"{passages.name}.page_content" in paths:
        return
    for key in _PASSAGE_ID_KEYS:
        path = f"{passages.name}.{key}"
        if path in paths and path not in rejected and columns.get(path).is_free:
            columns.assign(path, Destination("context_ids"), Basis.INFERRED)
            return


def _infer_scores(columns: Columns, names: list[str]) -> None:
    taken = {column.field for column in columns}
    is_agents = not taken.isdisjoint((MESSAGES, "steps", "tool_calls"))
    for name in names:
        field = f"scores.{scores.score_name(name)}"
        is_open = columns.get(name).is_free and field not in taken
        is_outcome = is_agents and scores.is_named_as_outcome(columns.survey, name)
        if is_open and (is_outcome or scores.is_named_as_score(columns.survey, name)):
            columns.assign(name, Destination(field), Basis.INFERRED, TAG)
            taken.add(field)
