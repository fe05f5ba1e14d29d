"""The `bardo` command of whichever release is first on the path."""

from importlib import import_module
from importlib.metadata import entry_points

from tests.support import invoking

(ENTRY_POINT,) = entry_points(group="console_scripts", name="bardo")


def app():
    return import_module(f"{ENTRY_POINT.module.partition('.')[0]}.main").app


def invoke(*arguments, **environment):
    return invoking.invoke(app(), arguments, environment=environment)


def answer(*arguments):
    """The JSON of a command that must succeed."""
    result = invoke(*arguments, "--json")
    assert result.status == 0, result.err
    return result.json


if __name__ == "__main__":
    ENTRY_POINT.load()()
