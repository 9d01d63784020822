"""Today's code offers every Python name and every command that a release did."""

import click
import pytest

from tests.compatibility import surface
from tests.compatibility.comparing import surface_losses
from tests.compatibility.recordings import RELEASES


def test_a_release_is_recorded():
    assert RELEASES


def test_python_names_and_signatures_remain(release):
    assert surface_losses(release.surface["python"], surface.describe_python()) == []


def test_commands_and_their_options_remain(release):
    recorded = release.surface["commands"]
    assert surface_losses(recorded, surface.describe_commands()) == []


def test_a_removed_name_is_a_loss():
    recorded, current = surface.describe_python(), surface.describe_python()
    del current["ragjury.evaluate"]
    del current["ragjury.Run"]["members"]["summary"]
    assert surface_losses(recorded, current) == [
        "ragjury.Run > members > summary is gone",
        "ragjury.evaluate is gone",
    ]


@pytest.mark.parametrize(
    ("changed", "is_loss"),
    [
        pytest.param(lambda run, top=3, *, by=None: None, True, id="another default"),
        pytest.param(lambda run, k=5, *, by=None: None, True, id="renamed"),
        pytest.param(lambda run, by=None, top=5: None, True, id="reordered"),
        pytest.param(lambda run, *, top=5, by=None: None, True, id="only by keyword"),
        pytest.param(lambda run, /, top=5, *, by=None: None, True, id="only by position"),
        pytest.param(lambda run, top=5, *, by=None, seed: None, True, id="new and required"),
        pytest.param(lambda run, top=5, *, by=None, seed=0: None, False, id="new and optional"),
        pytest.param(lambda run=None, top=5, by=None: None, False, id="more ways to call"),
    ],
)
def test_a_signature_may_only_widen(changed, is_loss):
    recorded = surface.describe_function(lambda run, top=5, *, by=None: None)
    assert bool(surface_losses(recorded, surface.describe_function(changed))) == is_loss


def command_with(*spellings, choices=("a", "b"), **settings):
    settings = {"multiple": True, "type": click.Choice(choices)} | settings
    return click.Command("show", params=[click.Option(spellings, **settings)])


@pytest.mark.parametrize(
    ("changed", "is_loss"),
    [
        pytest.param(click.Command("show"), True, id="removed"),
        pytest.param(command_with("--tag"), True, id="renamed"),
        pytest.param(command_with("--by", choices=["a"]), True, id="fewer choices"),
        pytest.param(command_with("--by", required=True), True, id="required"),
        pytest.param(command_with("--by", multiple=False), True, id="only once"),
        pytest.param(command_with("--tag", "--by", choices="abc"), False, id="alias, more choices"),
    ],
)
def test_an_option_may_only_widen(changed, is_loss):
    recorded = surface.describe_commands(command_with("--by"))
    assert bool(surface_losses(recorded, surface.describe_commands(changed))) == is_loss
