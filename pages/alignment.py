"""Alignment: which metrics follow people's ratings."""

from ragjury._ui.frame import shell
from ragjury._ui.review import alignment

with shell.open_page("alignment") as workspace:
    alignment.page(workspace)
