"""The Python names and the commands that programs may rely on, as plain data."""

import dataclasses
import inspect
from importlib import import_module

import click

import ragjury
from ragjury._api.project import Group
from ragjury._cli import main

PUBLIC_MODULES = (
    "ragjury",
    "ragjury.grounding",
    "ragjury.guard",
    "ragjury.local_models",
    "ragjury.ranking",
    "ragjury.safety",
    "ragjury.text",
    "ragjury.tool_calls",
    "ragjury.types",
)
_SPECIAL_METHODS = ("__add__", "__call__", "__enter__", "__iter__", "__len__", "_repr_html_")
# Programs are given these, and never construct them.
_NOT_CONSTRUCTED = ("Judge", *ragjury.types.__all__)


def describe_python():
    modules = map(import_module, PUBLIC_MODULES)
    return {
        f"{module.__name__}.{name}": _describe_object(name, getattr(module, name))
        for module in modules
        for name in module.__all__
        if not _is_alias(module, name)
    }


def _is_alias(module, name):
    """An alias of types is no value, and what it allows shows in no call."""
    return module.__name__ == "ragjury.types" and not inspect.isclass(getattr(module, name))


def _describe_object(name, value):
    if isinstance(value, Group):
        return describe_class(type(value))
    if not callable(value):
        return {"value": value}
    if not inspect.isclass(value):
        return describe_function(value)
    description = describe_class(value)
    if name not in _NOT_CONSTRUCTED and not issubclass(value, Exception):
        description["constructor"] = describe_function(value)
    if value is ragjury.Stream:
        description["members"] |= {
            attribute: {"kind": "attribute"}
            for attribute in vars(ragjury.Stream("unused"))
            if not attribute.startswith("_")
        }
    return description


def describe_function(function):
    """How a function can be called. A parameter that gains a way to be passed loses no entry."""
    parameters, required = {}, []
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.VAR_POSITIONAL:
            parameters["*"] = {"position": position}
        elif parameter.kind is parameter.VAR_KEYWORD:
            parameters["**"] = {}
        elif not parameter.name.startswith("_"):
            entry = parameters[parameter.name] = {}
            if parameter.kind is not parameter.KEYWORD_ONLY:
                entry["position"] = position
            if parameter.kind is not parameter.POSITIONAL_ONLY:
                entry["by_keyword"] = True
            if parameter.default is parameter.empty:
                required.append(parameter.name)
            else:
                entry["default"] = repr(_default_of(function, parameter))
    is_async = inspect.iscoroutinefunction(function)
    return {"parameters": parameters, "required": required, "async": is_async}


def _default_of(function, parameter):
    if dataclasses.is_dataclass(function):
        for field in dataclasses.fields(function):
            if field.name == parameter.name and field.default_factory is not dataclasses.MISSING:
                return field.default_factory()
    return parameter.default


def describe_class(cls):
    ancestors = [base for base in cls.__mro__ if base.__module__ not in ("builtins", "typing")]
    names = {name for ancestor in ancestors for name in vars(ancestor)}
    members = {
        name: _describe_member(cls, name)
        for name in sorted(names)
        if not name.startswith("_") or name in _SPECIAL_METHODS
    }
    if dataclasses.is_dataclass(cls):
        fields = (field.name for field in dataclasses.fields(cls))
        members |= {name: {"kind": "attribute"} for name in fields if not name.startswith("_")}
    description = {
        "members": members,
        "bases": {
            base.__name__: True
            for base in cls.__mro__[1:-1]
            if base.__module__ == "builtins" or base.__name__ in ragjury.__all__
        },
    }
    if issubclass(cls, tuple):
        # Programs unpack a named tuple, so one more field would break them.
        description["tuple_fields"] = list(cls._fields)
    return description


def _describe_member(cls, name):
    member = getattr(cls, name)
    if inspect.isfunction(member) or inspect.ismethod(member):
        return {"kind": "method", **describe_function(member)}
    if isinstance(member, bool | int | float | str):
        return {"kind": "attribute", "value": member}
    return {"kind": "attribute"}


def describe_commands(command=main, words=("ragjury",)):
    """Every command by its full name, such as "ragjury review create"."""
    commands = {" ".join(words): _describe_command(command)}
    for name, subcommand in getattr(command, "commands", {}).items():
        commands |= describe_commands(subcommand, (*words, name))
    return commands


def _describe_command(command):
    """An argument goes by its position, and an option by each of its spellings."""
    parameters, required = {}, []
    arguments = [one for one in command.params if isinstance(one, click.Argument)]
    for parameter in command.params:
        if getattr(parameter, "hidden", False):
            continue
        if parameter in arguments:
            spellings = [f"argument {arguments.index(parameter) + 1}"]
        else:
            spellings = [*parameter.opts, *parameter.secondary_opts]
        parameters |= dict.fromkeys(spellings, _describe_parameter(parameter))
        if parameter.required:
            required.append(spellings[0])
    return {"parameters": parameters, "required": required}


def _describe_parameter(parameter):
    info = parameter.to_info_dict()
    value_type = info["type"]
    description = {"type": value_type["name"].removesuffix(" range"), "values": info["nargs"]}
    if info.get("is_flag"):
        description["is_flag"] = True
    if info["multiple"]:
        description["may_repeat"] = True
    if isinstance(info["default"], bool | int | float | str):
        description["default"] = info["default"]
    if "choices" in value_type:
        description["choices"] = dict.fromkeys(value_type["choices"], True)
    if value_type["name"].startswith(("integer", "float")):
        description |= {"minimum": value_type.get("min"), "maximum": value_type.get("max")}
    return description
