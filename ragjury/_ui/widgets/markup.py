"""Showing the templates in a page. Users' text never goes through Markdown."""

from functools import cache
from pathlib import Path
from typing import Any, Literal

import streamlit as st

from ragjury._render.html import templates_with
from ragjury._ui.widgets import routes

_templates = templates_with(link=routes.link, here=routes.here, is_report=False)


@cache
def static(name: str) -> str:
    """The text of a file under `_ui/static`."""
    return (Path(__file__).parents[1] / "static" / name).read_text(encoding="utf-8")


def show(template: str, **values: Any) -> None:
    """Render a template of `_render/html/templates`, named as FOLDER/NAME, into the page."""
    # Streamlit refuses an empty text, which a template with nothing to list gives.
    st.html(_templates.get_template(f"{template}.html").render(values).strip() or "<span></span>")


def heading(title: str, lead: str = "", level: int = 1) -> None:
    """Show a heading, and under it an introductory sentence if one is given."""
    show("widgets/heading", title=title, lead=lead, level=level)


def notice(text: str, kind: Literal["good", "bad", "warn", "plain"] = "plain") -> None:
    """Show a message as plain text, in a box of the colour of its kind."""
    show("widgets/notice", text=text, kind=kind)
