"""Arguments that no database can store are refused in plain words, by every command."""

import sys

import click
import pytest

import ragjury
from ragjury import InputError
from ragjury._cli import main
from ragjury._cli.arguments import PATH_PARAMETERS
from ragjury._features.datasets import import_dataset, list_datasets
from tests.support.samples import GOLDEN, OUTPUTS

# How Python gets the byte 0xFF in an argument.
STRAY = "\udcff"
HUGE = "99999999999999999999"


def commands(command=main, path=()):
    if isinstance(command, click.Group):
        for name, subcommand in command.commands.items():
            yield from commands(subcommand, (*path, name))
    else:
        yield path, command


def bad_values(parameter):
    if isinstance(parameter.type, click.types.IntParamType):
        return [STRAY] if parameter.name == "seed" else [HUGE, f"-{HUGE}", STRAY]
    if isinstance(parameter.type, click.types.FloatParamType):
        return [HUGE, "nan", "inf", "-inf", STRAY]
    return [] if parameter.name in PATH_PARAMETERS else [f"a{STRAY}"]


def command_line(command, parameter, value):
    """The value for one parameter, with a placeholder for each argument before it."""
    if isinstance(parameter, click.Option):
        return [f"{parameter.opts[0]}={value}"]
    earlier = command.params[: command.params.index(parameter)]
    return ["--", *("1" for other in earlier if isinstance(other, click.Argument)), value]


@pytest.mark.parametrize(
    ("path", "command"), list(commands()), ids=[" ".join(path) for path, _ in commands()]
)
def test_every_parameter_refuses_what_cannot_be_stored(cli, path, command):
    for parameter in command.params:
        if getattr(parameter, "is_flag", False):
            continue
        name = parameter.get_error_hint(click.Context(command))
        for value in bad_values(parameter):
            result = cli(*path, *command_line(command, parameter, value), status=2)
            assert f"Invalid value for {name}" in result.stderr


def test_a_seed_may_have_any_size(database, cli):
    ragjury.evaluate(OUTPUTS, golden=GOLDEN, name="base", metrics="error_rate")
    cli("review", "create", "q", "--run=base", f"--seed={2**127}")
    assert cli("review", "list", "--json")["queues"][0]["items"] == len(OUTPUTS)


def test_every_path_parameter_exists():
    assert {each.name for _, command in commands() for each in command.params} >= PATH_PARAMETERS


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere, a file's name is always text.")
def test_a_file_whose_name_is_not_text_opens(workspace, cli, write):
    outputs, golden = write(f"o{STRAY}.jsonl", OUTPUTS), write(f"g{STRAY}.jsonl", GOLDEN)
    criteria = write(f"{STRAY}.toml", '[[criteria]]\nmetric = "token_f1"\nat_least = 0\n')
    target = write(f"t{STRAY}.py", "def answer(question):\n    return 'Paris'\n")
    assert cli("dataset", "import", golden, "--json")["cases"] == 4
    cli("evaluate", outputs, "--golden", golden, "--metrics", "token_f1")
    cli("run", "--golden", golden, "--target", f"{target}:answer", "--name", "live")
    assert cli("gate", "o", "--criteria", criteria, "--json")["passed"]
    cli("export", "o", f"e{STRAY}.csv")
    assert len(ragjury.evaluate(f"e{STRAY}.csv", metrics="token_f1")) == 4


@pytest.mark.parametrize("number", [HUGE, "9" * 5000], ids=["20 digits", "5000 digits"])
def test_a_huge_number_inside_a_name_is_refused(workspace, cli, write, number):
    ragjury.evaluate(OUTPUTS, write("gold.jsonl", GOLDEN), metrics="token_f1")
    cli("stream", "create", "chat")
    assert "dataset's version" in cli("dataset", "diff", f"gold@{number}", status=2).stderr
    assert "not a window" in cli("show", f"chat@{number}d", status=2).stderr
    assert "recall@" in cli("score", "run", "--metrics", f"recall@{number}", status=2).stderr


def test_python_gets_an_input_error_for_text_that_cannot_be_stored(workspace):
    with pytest.raises(InputError, match=r"'caf\\udcff' is not valid text"):
        import_dataset(workspace, GOLDEN, "gold", note=f"caf{STRAY}")
    assert not list_datasets(workspace)
    with pytest.raises(InputError, match="is not valid text"):
        ragjury.align(f"queue{STRAY}")
    with pytest.raises(InputError):
        ragjury.align("queue\0")
    with pytest.raises(InputError, match="NUL"):
        ragjury.evaluate("outputs\0.csv")


def test_python_refuses_a_budget_that_is_no_number():
    with pytest.raises(InputError, match="budget"):
        ragjury.evaluate(OUTPUTS, GOLDEN, budget=float("nan"))
