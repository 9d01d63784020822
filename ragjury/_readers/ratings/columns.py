"""Deciding what each column of a file of ratings holds."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ragjury._errors import InputError, not_found_error
from ragjury._formatting import format_list, short_repr
from ragjury._readers.columns.agents import holds_repeats
from ragjury._readers.columns.destination import IGNORE
from ragjury._readers.columns.names import words_of
from ragjury._readers.columns.survey import Survey
from ragjury._readers.files import Source, read_table
from ragjury._readers.literals import structure_in
from ragjury._readers.ratings import label_studio, names, shapes
from ragjury._readers.ratings.sampling import METHODS
from ragjury._readers.ratings.sheet import HOW_TO_FIT_A_SCALE, KnownNames, RatingSheet, first_values
from ragjury._readers.ratings.spread import spread
from ragjury._readers.ratings.use import FIELDS, IGNORED, Use
from ragjury._readers.remedies import MappingError
from ragjury._readers.table import plain_name
from ragjury._readers.table_file import TableFile
from ragjury._records.column_mapping import Pair
from ragjury._records.storable import storable
from ragjury._yes_no import yes_or_no

CHOICES = {
    "kind": ("label", "ruling", "skip"),
    "labelled_by": ("person", "model"),
    "sampling": METHODS,
}
# If all reviewers give the same value on this many answers, the column describes the case.
_UNANIMOUS_ITEMS = 5
_MAX_REMEDIES = 3
_MAX_PATH_DEPTH = 4
# With more, the keys are data, such as documents' ids, and each would take a pass over the rows.
_MAX_PATHS = 200


def read_columns(source: Source, pairs: Sequence[Pair], known: KnownNames) -> RatingSheet:
    """Read a source of ratings as far as the use of each column. `pairs` are the user's mapping."""
    own_pairs = source.columns if isinstance(source, TableFile) else ()
    mapped_names = {plain_name(column) for column, _ in (*own_pairs, *pairs)}
    table = read_table(
        source, lambda name: name in mapped_names or names.is_header_name(name), "the ratings"
    )
    table, types = label_studio.flattened(table) or (table, {})
    if not table.format_fields:
        table = shapes.one_row_each(table)
    survey = Survey(table)
    sheet = RatingSheet(survey, known, _column_names(survey), types=types)
    if sheet.has_own_columns and {"rival", "passage"} & set(map(plain_name, survey.headers)):
        raise InputError(
            f"{table.name} holds pairs or passages; only ratings of answers are imported."
        )

    # A page keeps its pairs when another sheet is chosen, which may lack their columns.
    _apply_mapping(sheet, [*(pair for pair in own_pairs if _named(survey, pair[0])), *pairs])
    _apply_format(sheet)
    _find_fields(sheet)
    try:
        if sheet.has_own_columns:
            _account_for_extra_columns(sheet)
        else:
            spread(sheet, *_ratings_and_comments(sheet))
    except MappingError as error:
        sheet.error = error
    sheet.error = _missing_column_error(sheet) or sheet.error
    sheet.uses = {name: sheet.uses.get(name, IGNORED) for name in sheet.names}
    return sheet


def _column_names(survey: Survey) -> list[str]:
    """The headers. A column of objects, or of lists of ratings, gives way to its paths."""
    columns = []
    for header in survey.headers:
        cells = [structure_in(cell) for cell in first_values(survey, header)]
        paths = []
        if cells and all(isinstance(cell, dict) for cell in cells):
            # The survey's paths are those of the first rows. A reviewer may appear only later.
            leaves = (path for cell in survey.cells(header) for path in _leaves(cell, header))
            nested = [path for path in survey.paths if survey.parent_of(path) == header]
            paths = list(dict.fromkeys([*nested, *leaves]))
        elif cells and names.says_rating(header) and all(map(_is_list_of_numbers, cells)):
            lists = map(structure_in, survey.cells(header))
            longest = max(len(items) for items in lists if isinstance(items, list))
            paths = [f"{header}.{position}" for position in range(longest)]
        if plain_name(header) in FIELDS or header in survey.table.format_fields:
            paths = []
        elif len(paths) > _MAX_PATHS and not names.says_rating(header):
            survey.table.warn(
                f"Did not look into {short_repr(header)}, which has {len(paths):,} different keys. "
                "Map any path in it that is needed."
            )
            paths = []
        columns += paths or [header]
    return columns


def _leaves(cell: object, path: str, depth: int = 1) -> Iterator[str]:
    """The path of each value in an object, and in the objects that it holds."""
    value = structure_in(cell)
    for key, item in value.items() if isinstance(value, dict) else ():
        inner = f"{path}.{key}"
        if isinstance(item, dict) and depth < _MAX_PATH_DEPTH:
            yield from _leaves(item, inner, depth + 1)
        elif storable(inner) == inner:
            yield inner


def _is_list_of_numbers(cell: object) -> bool:
    return isinstance(cell, list) and all(isinstance(item, int | float | None) for item in cell)


def _named(survey: Survey, column: str) -> str | None:
    """The header or the path that a user means. Label Studio's data may go without its `data.`."""
    found = survey.header_named(column) or survey.path_named(column)
    return found or survey.header_named(f"data.{column}")


def _apply_mapping(sheet: RatingSheet, pairs: Sequence[Pair]) -> None:
    """Give the columns the uses that the user named. A later pair wins."""
    survey = sheet.survey
    for column, text in pairs:
        name, use = _named(survey, column), Use.parse(text)
        # FIELD=COLUMN is accepted too, where COLUMN=FIELD makes no sense.
        if not (name and use) and _named(survey, text) and Use.parse(column):
            name, use = _named(survey, text), Use.parse(column)
        if name is None:
            raise not_found_error("column", column, [*survey.headers, *survey.paths])
        if use is None:
            forms = [*FIELDS, IGNORE, "reviewers.NAME", "criteria.NAME"]
            raise not_found_error("field", text, forms, f"Choose from {format_list(forms, 20)}.")
        if use.is_exclusive and (holder := sheet.holder_of(use.field)):
            del sheet.uses[holder]
        if name not in sheet.names:
            sheet.names.append(name)
        sheet.uses[name] = use
    # To ignore a column of objects is to ignore all that is in it.
    for name in sheet.names:
        if sheet.uses.get(survey.parent_of(name)) == IGNORED:
            sheet.uses.setdefault(name, IGNORED)
    sheet.mapped = set(sheet.uses)


def _apply_format(sheet: RatingSheet) -> None:
    for name, text in sheet.table.format_fields.items():
        use = Use.parse(text)
        if use and name in sheet.names and name not in sheet.uses:
            is_taken = use.is_exclusive and sheet.holder_of(use.field)
            is_blank = use.field == "reviewer" and sheet.content_of(name) == "empty"
            sheet.uses[name] = IGNORED if is_taken or is_blank else use


def _is_task_data(sheet: RatingSheet, name: str) -> bool:
    """Whether the file's format says that a column is what was shown to the reviewers."""
    declared = sheet.table.format_fields
    return bool(declared) and (name.startswith("data.") or declared.get(name) == "data")


def _find_fields(sheet: RatingSheet) -> None:
    """Give each field that one column holds to the column whose name and content fit it best."""
    claims = defaultdict(list)
    for name in sheet.names:
        if name not in sheet.uses and (claim := _claim_of(sheet, name)):
            claims[claim[0]].append((claim[1], name))
    for field, ranked in claims.items():
        if sheet.holder_of(field):
            continue
        candidates = [name for _, name in sorted(ranked, key=lambda claim: claim[0])]
        if field == "id" and "reviewer" in claims and not sheet.has_own_columns:
            # With a row for each reviewer, an `id` that never repeats is the rating's own.
            repeating = [name for name in candidates if not sheet.survey.is_unique(name)]
            candidates = list(dict.fromkeys([*repeating, *candidates]))
        chosen, *others = candidates
        sheet.uses[chosen] = Use(field)
        if others and field in ("id", "reviewer") and not sheet.has_own_columns:
            remedies = (
                sheet.remedy(f"If {short_repr(name)} is the {field}", {name: Use(field)})
                for name in others[:_MAX_REMEDIES]
            )
            text = f"Took {short_repr(chosen)} as the {field}, and not {format_list(others)}."
            sheet.table.warn(text, *remedies)
        if field in ("id", "reviewer", "run"):
            sheet.uses |= dict.fromkeys(others, IGNORED)


def _claim_of(sheet: RatingSheet, name: str) -> tuple[str, int] | None:
    """The field that a column's name suggests, if its content does not speak against that."""
    field, rank = names.field_claim(name) or ("", 0)
    if field == "repeat" and not _may_number_repeats(sheet, name):
        return None
    if field == "sampling" and not _may_tell_sampling(sheet, name):
        return None
    if field == "sample_design" and not _has_column(sheet, "inclusion_probability"):
        return None
    if sheet.has_own_columns and field not in ("question", "answer", "comment"):
        return (field, 0) if field and rank == 0 else None
    content = sheet.content_of(name)
    if field in ("", "comment", "value") or content == "empty":
        return None
    if content == "structures" and field not in ("spans", "wrong_steps", "sample_design"):
        return None
    values = sheet.distinct(name)
    is_criteria = content == "labels" and all(
        names.is_criterion(value) or names.split_off(value, sheet.known.criteria)
        for value in values
    )
    if is_criteria and words_of(name.rpartition(".")[2]) == "name":
        return "criterion", 2
    if field == "id" and rank and sheet.survey.is_free_text(name):
        is_prose = all(" " in value for value in values) and max(map(len, values)) > 15
        return ("question", 20) if is_prose else (field, rank)
    if field == "labelled_by" and not values <= set(CHOICES[field]):
        return "reviewer", 1

    if field == "run" and rank:
        # One model's name is a tag. Several are the systems that were rated.
        fits = len(values) > 1 or values <= {run.casefold() for run in sheet.known.runs}
    elif field == "reviewer" and rank > 1:
        fits = not _is_task_data(sheet, name) and (content != "points" or "id" in words_of(name))
    elif field in ("question", "answer"):
        fits = content != "points"
    elif field == "flagged":
        fits = all(yes_or_no(value) is not None for value in values)
    else:
        fits = field not in CHOICES or values <= set(CHOICES[field])
    return (field, rank) if fits else None


def _may_tell_sampling(sheet: RatingSheet, name: str) -> bool:
    """Whether a column named `sampling` is about the sample, and not about a model's decoding."""
    return _has_column(sheet, "inclusion_probability") or sheet.distinct(name) <= set(METHODS)


def _has_column(sheet: RatingSheet, name: str) -> bool:
    return name in map(plain_name, sheet.names)


def _may_number_repeats(sheet: RatingSheet, name: str) -> bool:
    """Whether a column named `repeat` is no criterion, as of answers that repeat themselves."""
    if not sheet.known.has_repeats or sheet.content_of(name) == "empty":
        return sheet.known.has_repeats
    is_criterion = "repeat" in map(str.casefold, sheet.known.criteria)
    return (sheet.has_own_columns or not is_criterion) and holds_repeats(sheet.survey, name)


def _account_for_extra_columns(sheet: RatingSheet) -> None:
    """RagJury's own table is read by its own names alone. Warn of other columns that may matter."""
    for name in sheet.names:
        if name in sheet.uses:
            continue
        field = (names.field_claim(name) or ("",))[0]
        if plain_name(name) == "comment":
            sheet.uses[name] = Use("comment")
        elif names.is_comment(name) and sheet.content_of(name) in ("labels", "text"):
            remedy = sheet.remedy("To keep them", {name: Use("comment")})
            sheet.table.warn(f"Left out {short_repr(name)}, which may hold comments.", remedy)
        elif field == "run" and not sheet.holder_of("run") and len(sheet.distinct(name)) > 1:
            remedy = sheet.remedy("If it does", {name: Use("run")})
            text = f"Left out {short_repr(name)}, which may say whose answer each row rates."
            sheet.table.warn(text, remedy)


def _ratings_and_comments(sheet: RatingSheet) -> tuple[list[str], list[str]]:
    """Among the columns that have no use yet, those of ratings and those of comments."""
    ratings, comments = [], []
    left_out = defaultdict(list)
    has_reviewers = sheet.holder_of("reviewer") is not None
    is_export = bool(sheet.table.format_fields)
    for name in sheet.names:
        if name in sheet.uses or _is_task_data(sheet, name):
            continue
        content = sheet.content_of(name)
        leaf = name.rpartition(".")[2] if name not in sheet.survey.headers else name
        if content == "empty":
            continue
        differs, items = sheet.agreement_within_items(name) if has_reviewers else (False, 0)
        if names.tidy(name).casefold() in map(str.casefold, sheet.known.criteria):
            ratings.append(name)
        elif (
            is_export and content in ("points", "labels") and differs and not names.is_comment(name)
        ):
            # A task's data is the same in all of its rows, so this is a control.
            ratings.append(name)
        elif names.is_by_model(name) and not names.split_off(name, sheet.known.runs):
            if names.says_rating(name) or content == "points":
                left_out["the name says that a model or a metric gave them"].append(name)
        elif names.is_comment(leaf) and _holds_comments(sheet, name):
            comments.append(name)
        elif names.split_rater(name) and content != "structures":
            ratings.append(name)
        elif names.is_about_the_case(leaf) and not names.is_value(leaf):
            # In Label Studio's CSV, a control may have any name.
            is_untold = is_export and items < _UNANIMOUS_ITEMS
            may_be_rated = differs or is_untold or (content == "points" and names.says_rating(name))
            if may_be_rated and content in ("points", "labels"):
                left_out["the name is that of a tag of the case"].append(name)
        elif names.is_computed(name) and content != "text":
            left_out["the name says that they follow from other ratings"].append(name)
        elif content in ("points", "labels") and names.says_rating(name):
            ratings.append(name)
        elif content == "numbers":
            reason = f"they do not fit a scale. {HOW_TO_FIT_A_SCALE}"
            left_out[reason.removesuffix(".")].append(name)
        else:
            is_prose = content == "text" or sheet.survey.is_free_text(name)
            if content == "structures" or (is_prose and not differs):
                if names.says_rating(name):
                    left_out["they are not numbers or a few short labels"].append(name)
            elif content == "text":
                comments.append(name)
            elif items >= _UNANIMOUS_ITEMS and not differs:
                left_out["every reviewer of an answer has the same value"].append(name)
            else:
                ratings.append(name)
    for reason, columns in left_out.items():
        _warn_of_left_out(sheet, columns, reason)
    return ratings, comments


def _holds_comments(sheet: RatingSheet, name: str) -> bool:
    """A column named `feedback` may hold thumbs or stars instead."""
    if plain_name(name) == "comment":
        return True
    content = sheet.content_of(name)
    if "feedback" in words_of(name) and content == "labels":
        return sheet.survey.is_free_text(name)
    return content in ("labels", "text")


def _warn_of_left_out(sheet: RatingSheet, columns: Sequence[str], reason: str) -> None:
    remedies = []
    for name in columns[:_MAX_REMEDIES]:
        if sheet.content_of(name) in ("points", "labels"):
            use = Use("value", criterion=names.tidy(name))
            remedies.append(sheet.remedy(f"If people rated {short_repr(name)}", {name: use}))
        else:
            condition = f"To keep {short_repr(name)} as a comment"
            remedies.append(sheet.remedy(condition, {name: Use("comment")}))
    sheet.table.warn(f"Did not read {format_list(columns, 20)} as ratings: {reason}.", *remedies)


def _missing_column_error(sheet: RatingSheet) -> MappingError | None:
    """The error for a sheet that has no key, or no ratings, with the columns that could serve."""
    table = sheet.table
    unused = [name for name in sheet.names if name not in sheet.uses]
    if not (sheet.holder_of("id") or sheet.holder_of("question")):
        keys = {
            name: Use("question" if sheet.survey.is_free_text(name) else "id")
            for name in sheet.names
            if name in unused or name == sheet.names[0]
            if sheet.content_of(name) not in ("empty", "structures") and not names.says_rating(name)
        }
        needed = "an id or a question column, to tell which answer each row rates"
        return _needs(sheet, needed, keys)
    if sheet.rating_columns or sheet.error:
        return None

    values = {
        name: Use("value")
        for name in sheet.names
        if name in unused and sheet.content_of(name) in ("points", "labels")
    }
    # The warnings say why the likeliest columns did not count.
    reasons = [warning.text.removeprefix(f"{table.name}: ") for warning in table.warnings]
    table.warnings = []
    return _needs(sheet, "a column of ratings", values, *reasons)


def _needs(
    sheet: RatingSheet, needed: str, likely: Mapping[str, Use], *reasons: str
) -> MappingError:
    remedies = [
        sheet.remedy(f"If {short_repr(name)} holds the {use.field}", {name: use})
        for name, use in list(likely.items())[:_MAX_REMEDIES]
    ]
    advice = "--map COLUMN=FIELD says what a column holds."
    if sheet.table.header_row:
        advice += " --header-row N names another row as the header."
    text = f"{sheet.table.name} needs {needed}. Its columns are {format_list(sheet.names, 20)}."
    return MappingError(" ".join([text, *reasons]), remedies, advice)
