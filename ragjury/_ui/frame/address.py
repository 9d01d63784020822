"""Keeping the browser's address in step with the view, and saying what in a link is out of date."""

from itertools import count
from urllib.parse import urlencode

import streamlit as st

from ragjury._formatting import short_repr
from ragjury._ui.widgets.markup import notice, static
from ragjury._ui.widgets.view import View


def listen_for_clicks() -> None:
    """Make the links and the buttons in the pages' own HTML work.

    This is HTML too, so it runs before they show. A component can start seconds after them.
    """
    # The braces keep its names to itself, so that it can run again on the next page.
    script = "{" + static("visit.js") + static("clicks.js") + "}"
    st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)


def keep_in_step(view: View) -> None:
    """Draw the invisible component that completes the address, or sends the browser on."""
    script = static("visit.js") + static("address.js")
    component = st.components.v2.component("ragjury_address", js=script)
    slot = st.empty()
    # Streamlit wants a new key each time that one run of a script draws it.
    serials = count()

    def draw() -> None:
        data = {
            "path": view.path,
            "given": view.given,
            "settled": view.settled,
            # Spelt as Streamlit spells it, since it compares addresses as text.
            "query": urlencode(view.params),
            "destination": view.destination,
            "isRedirect": view.is_redirect,
        }
        with slot:
            component(key=f"address {next(serials)}", data=data)

    draw()
    view.listeners.append(draw)


def warn_of_stale_values(view: View) -> None:
    """Keep a place for the notice that the page shows something other than the link asks for."""
    slot = st.empty()

    def draw() -> None:
        sentences = [
            f"{label}: the link asks for {short_repr(linked)}, which is not on offer here. "
            f"The page shows {short_repr(shown)} instead."
            for label, linked, shown in view.stale
        ]
        if sentences:
            with slot:
                notice(" ".join(sentences), "warn")

    view.listeners.append(draw)
