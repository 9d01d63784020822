"""Database: is it healthy, and what would mend it?"""

from ragjury._ui import database, shell

with shell.open_page("database") as workspace:
    database.page(workspace)
