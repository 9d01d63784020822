"""Showing the templates in a page. Users' text never goes through Markdown."""

from functools import cache
from pathlib import Path
from typing import Any, Literal

from ragjury._render.html import templates_with
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.downloads import TableRows, show_with_downloads
from ragjury._ui.widgets.view import current_view

_templates = templates_with(
    link=routes.link,
    here=routes.here,
    is_report=False,
    judge_check=lambda run, name: current_view().judge_checks(run).get(name),
)


@cache
def static(name: str) -> str:
    """The text of a file under `_ui/static`."""
    return (Path(__file__).parents[1] / "static" / name).read_text(encoding="utf-8")


def render(template: str, /, **values: Any) -> str:
    """The HTML of a template of `_render/html/templates`, named as FOLDER/NAME."""
    return _templates.get_template(f"{template}.html").render(values).strip()


def show(template: str, downloaded: TableRows | None = None, /, **values: Any) -> None:
    """Render a template into the page.

    Each of its tables can be downloaded: as its cells read, or else as the `downloaded` rows.
    """
    # Streamlit refuses an empty text, which a template with nothing to list gives.
    html = render(template, **values) or "<span></span>"
    show_with_downloads(html, template.rpartition("/")[2].replace("_", "-"), downloaded)


def heading(title: str, lead: str = "", level: int = 1) -> None:
    """Show a heading, and under it an introductory sentence if one is given."""
    show("widgets/heading", title=title, lead=lead, level=level)


def notice(text: str, kind: Literal["good", "bad", "warn", "plain"] = "plain") -> None:
    """Show a message as plain text, in a box of the colour of its kind."""
    show("widgets/notice", text=text, kind=kind)
