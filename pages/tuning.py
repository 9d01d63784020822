"""Tuning: a study's rounds, what was accepted or rolled back, and what the untouched cases say."""

from ragjury._ui.frame import shell
from ragjury._ui.run import tuning

with shell.open_page("tuning") as workspace:
    tuning.page(workspace)
