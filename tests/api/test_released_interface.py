"""Programs and scripts written against a release. The lists were taken from the release itself, and never change."""

import inspect
import json
import typing
from operator import attrgetter
from pathlib import Path

import pytest

import research_swarm
from research_swarm.cli.parser import build_parser
from research_swarm.room import app, steering

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASED = json.loads((FIXTURES / "release-1-interface.json").read_text())


def parameters(function):
    """Name to how it is passed, as in "optional keyword". The keys of an `Unpack[...]` count as keywords."""
    found = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind == parameter.VAR_KEYWORD:
            for keywords in typing.get_args(parameter.annotation):
                found |= dict.fromkeys(keywords.__annotations__, "optional keyword")
        else:
            need = "required" if parameter.default is parameter.empty else "optional"
            found[name] = f"{need} {'keyword' if parameter.kind == parameter.KEYWORD_ONLY else 'positional'}"
    return found


def having(word, found):
    return [name for name, kind in found.items() if word in kind]


def test_every_released_command_line_still_parses():
    parser = build_parser("main.py")
    for line in (FIXTURES / "release-1-commands.txt").read_text().splitlines():
        assert parser.parse_args(line.split()).handler, line


@pytest.mark.parametrize("name", RELEASED["calls"])
def test_every_released_call_still_binds(name):
    then, now = RELEASED["calls"][name], parameters(attrgetter(name)(research_swarm))
    assert then.keys() <= now.keys()
    assert having("positional", now)[: len(having("positional", then))] == having("positional", then)
    assert set(having("required", now)) <= set(having("required", then))


@pytest.mark.parametrize("name", RELEASED["attributes"])
def test_every_released_attribute_is_still_there(name):
    cls = getattr(research_swarm, name)
    fields = {field for base in cls.__mro__ for field in inspect.get_annotations(base)}
    assert name in research_swarm.__all__ and set(RELEASED["attributes"][name]) <= {*dir(cls), *fields}


def test_the_room_keeps_its_routes_and_commands():
    assert set(RELEASED["routes"]) <= {f"{method} {route.path}" for route in app._routes() for method in route.methods}
    fields = {kind.model_fields["do"].annotation: kind.model_fields for kind in typing.get_args(steering.Command)}
    for name, released in RELEASED["room_commands"].items():
        now = fields[typing.Literal[name]]
        assert {field for field in now if now[field].is_required()} <= {"do", *released} <= now.keys()
