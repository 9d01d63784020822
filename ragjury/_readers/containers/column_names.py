"""Giving each column a name of its own, from the header and the row of headings above it."""

from collections import Counter
from collections.abc import Sequence

from ragjury._formatting import format_list
from ragjury._readers.containers.header import GridRow, Recognises
from ragjury._readers.containers.merges import Merge
from ragjury._readers.table import Table, plain_name


def column_names(
    header: GridRow, above: GridRow, merges: Sequence[Merge], table: Table, recognises: Recognises
) -> list[str]:
    """The columns' names, with "" for one that has none. `merges` are those of the row above."""
    names = list(map(_text, header))
    upper = [_text(above[index]) if index < len(above) else "" for index in range(len(names))]
    headings = _headings(upper, merges)
    filled_down = [name or text for name, text in zip(names, upper, strict=True)]
    if joined := _under_headings(filled_down, headings, table):
        return joined
    # A title or a setting above the header does not name the column below it.
    filled = [index for index, text in enumerate(upper) if text]
    has_gaps = len(filled) > 1 and filled[-1] - filled[0] >= len(filled)
    is_merged_down = any(merge.last_row >= (table.header_row or 1) for merge in merges)
    return _numbered(filled_down if has_gaps or is_merged_down else names, table, recognises)


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell).strip()


def _headings(upper: Sequence[str], merges: Sequence[Merge]) -> list[str]:
    """Each column's heading. One reaches to the end of its merged cell, or else to the next."""
    ends = {merge.last_column for merge in merges}
    headings = []
    heading = ""
    for index, text in enumerate(upper):
        heading = text or heading
        headings.append(heading)
        if index in ends:
            heading = ""
    return headings


def _under_headings(names: list[str], headings: list[str], table: Table) -> list[str] | None:
    """Where names come again under headings, such as systems or raters, each with its heading."""
    counts = Counter(filter(None, names))
    pairs = list(zip(headings, names, strict=True))
    groups = {heading for heading, name in pairs if heading and counts[name] > 1}
    joined = [
        f"{heading} {name}" if heading in groups and name not in ("", heading) else name
        for heading, name in pairs
    ]
    if not groups or len(set(filter(None, joined))) < counts.total():
        return None
    table.notes.append(
        f"Joined the headings {format_list(sorted(groups))} to the names below them."
    )
    return joined


def _numbered(names: list[str], table: Table, recognises: Recognises) -> list[str]:
    """Number the repeated names. If one is a field's, the user must say which column is meant."""
    numbered = []
    counts: Counter[str] = Counter()
    unclear = {}
    for name in names:
        counts[name] += 1
        own_name = f"{name} ({counts[name]})" if name and counts[name] > 1 else name
        numbered.append(own_name)
        # The caller recognises a numbered name once the user has mapped it.
        if recognises(plain_name(name)) and not recognises(plain_name(own_name)):
            unclear[own_name] = name
    if unclear:
        later, name = next(iter(unclear.items()))
        cause = (
            f"two columns have this name. To read the later one, map {later!r} to its field, "
            f"and {name!r} to ignore."
        )
        remedy = table.remedy("To read the first", dict.fromkeys(unclear, "ignore"))
        raise table.fault(table.header_row or 1, name, cause, remedy)
    return numbered
