"""What a notebook shows: a result's texts and tables as HTML, and a progress bar."""

from collections.abc import Iterable, Iterator
from html import escape

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from ragjury._render.console import as_text

# These classes keep Jupyter from setting "$5 and $6" as mathematics.
_FRAME = '<div class="tex2jax_ignore mathjax_ignore">{}</div>'


def as_html(parts: Iterable[RenderableType]) -> str:
    """Render the parts of a result. The notebook's own style applies to its tables."""
    return _FRAME.format("\n".join(map(_part, parts)))


def _part(part: RenderableType) -> str:
    if isinstance(part, Table):
        return f"<table>{''.join(_rows(part))}</table>"
    if isinstance(part, Text | str):
        return f'<p style="margin: 0.4em 0; white-space: pre-wrap">{_text(part)}</p>'
    return f"<pre>{escape(as_text([part]))}</pre>"


def _text(text: RenderableType, style: str = "") -> str:
    html = escape(str(text).strip("\n"))
    styles = f"{style} {text.style if isinstance(text, Text) else ''}"
    return f"<b>{html}</b>" if "bold" in styles or "underline" in styles else html


def _rows(table: Table) -> Iterator[str]:
    def row(tag: str, cells: Iterable[RenderableType], style: str = "") -> str:
        aligned = (
            f'<{tag} style="text-align: {column.justify}">{_text(cell, style)}</{tag}>'
            for column, cell in zip(table.columns, cells, strict=True)
        )
        return f"<tr>{''.join(aligned)}</tr>"

    yield f"<thead>{row('th', (column.header for column in table.columns))}</thead><tbody>"
    all_cells = zip(*(column.cells for column in table.columns), strict=True)
    for cells, layout in zip(all_cells, table.rows, strict=True):
        if any(map(str, cells)):
            yield row("td", cells, str(layout.style or ""))
    yield "</tbody>"


def progress_bar(label: str, done: int, total: int) -> dict[str, str]:
    """A progress bar as Jupyter's display data, by media type."""
    text = f"{label}: {done:,} of {total:,}"
    bar = f'<progress value="{done}" max="{max(total, 1)}"></progress> {escape(text)}'
    return {"text/html": _FRAME.format(bar), "text/plain": text}
