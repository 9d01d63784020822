"""Alignment: which metrics follow people's ratings."""

from ragjury._ui import aligning, shell

with shell.open_page("alignment") as workspace:
    aligning.page(workspace)
