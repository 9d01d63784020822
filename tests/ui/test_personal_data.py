"""The Monitoring page's tab on personal data."""

import pytest

from ragjury._core.workspace import open_workspace
from tests.support.erasing import MARKER, USER, log_traffic, tables_with
from tests.support.visitor import Visitor

pytestmark = pytest.mark.slow


def click(visitor, label):
    next(button for button in visitor.app.button if button.label == label).click().run()
    assert not visitor.app.exception


def test_an_admin_is_shown_what_will_go_and_then_asked():
    workspace = open_workspace()
    log_traffic(workspace, marked=2)
    visitor = Visitor("./monitoring?view=data")
    assert "No key is set here" in visitor.text
    visitor.app.main.text_input[0].input("One")
    click(visitor, "Continue")

    visitor.app.main.text_input[0].input(USER)
    click(visitor, "Show what will go")
    assert f"User “{USER}”: This erases 4 records" in visitor.text
    click(visitor, "Cancel")
    assert "This erases" not in visitor.text
    assert "cases" in tables_with(workspace)

    click(visitor, "Show what will go")
    click(visitor, "Erase for good")
    assert tables_with(workspace) == set()
    assert "A user's records One 4 Done" in visitor.open("./monitoring?view=data").text
    assert "1 open report" in visitor.open("./monitoring?view=reports&state=all").text
    assert "The report was erased." in visitor.text
    assert "This case was erased." in visitor.open(f"./cases?run=chat&case={MARKER}id0").text
