"""Tuning: a study's rounds, what was accepted or rolled back, and what the untouched cases say."""

from ragjury._ui import shell, tuning

with shell.open_page("tuning") as workspace:
    tuning.page(workspace)
