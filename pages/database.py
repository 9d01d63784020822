"""Database: is it healthy, and what would mend it?"""

from ragjury._ui.frame import shell
from ragjury._ui.operate import database

with shell.open_page("database") as workspace:
    database.page(workspace)
