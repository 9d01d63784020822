"""The view that a page shows: the parameters of its URL, and the defaults that it settles on."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import streamlit as st

from ragjury._features.judges import Check
from ragjury._records.run import RunInfo

_SESSION_KEY = "view"


class StaleValue(NamedTuple):
    """A value in a link that the page does not offer, and what it shows instead."""

    label: str
    linked: str
    shown: str


@dataclass
class View:
    """One run of a page's script.

    Writing a default to `st.query_params` would add an entry to the browser's history. So the
    defaults are gathered here, and the frame has the browser put them into the current entry.

    Attributes:
        given: The parameters that the page was opened with.
        inherited: The parameters of the view that the user came from.
        settled: The values that the page chose, where `given` had none or one that does not fit.
            An empty value removes its parameter.
        destination: The URL that the page sends the browser on to.
        is_redirect: Whether the destination takes this view's place in the history.
        listeners: These draw what depends on the view, and are called whenever it changes. They
            cannot wait for the script's end, since nothing can be drawn after `st.stop`.
        table_numbers: These tell the download buttons of the page's tables apart.
        judge_checks: Finds how well a run's judged metrics agree with people. The frame sets it.
    """

    path: str
    given: dict[str, str]
    inherited: dict[str, str] = field(default_factory=dict)
    settled: dict[str, str] = field(default_factory=dict)
    stale: list[StaleValue] = field(default_factory=list)
    destination: str | None = None
    is_redirect: bool = False
    listeners: list[Callable[[], None]] = field(default_factory=list)
    table_numbers: Iterator[int] = field(default_factory=count)
    judge_checks: Callable[[RunInfo], Mapping[str, Check]] = lambda run: {}

    @property
    def params(self) -> dict[str, str]:
        """The parameters of the whole view."""
        merged = self.given | self.settled
        return {name: value for name, value in merged.items() if self.settled.get(name) != ""}

    def settle(self, param: str, value: str) -> None:
        """Make a value part of the view's address."""
        if self.params.get(param, "") != value:
            self.settled[param] = value
            self.changed()

    def changed(self) -> None:
        """Draw again what depends on the view."""
        for listener in self.listeners:
            listener()


def begin_view(path: str) -> View:
    """Start the view of this run of a page's script."""
    given = st.query_params.to_dict()
    last: View | None = st.session_state.get(_SESSION_KEY)
    inherited = {}
    if last and last.path == path and given in (last.given, last.params):
        # Streamlit does not notice what the browser has added to the address, so it is told now.
        # That adds nothing to the history, because the address is the same already.
        if given != last.params:
            given = last.params
            st.query_params.from_dict(given)
    elif last:
        inherited = last.params
    view = st.session_state[_SESSION_KEY] = View(path, given, inherited)
    return view


def current_view() -> View:
    """The view that is being drawn. In a widget's callback, it is the one that was last drawn."""
    view: View = st.session_state[_SESSION_KEY]
    return view
