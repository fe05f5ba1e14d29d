"""What every command shares: where the clade is, how to answer, and how to fail."""

import inspect
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from pydantic_core import to_json

from bardo.clade import open_link
from bardo.link import Link
from bardo.place import Place
from bardo_cli.text import inert
from bardo_contracts.errors import Damaged, Refused, Unavailable

FAILED, BAD_INPUT, UNREACHABLE = 1, 2, 3


@dataclass(frozen=True)
class Session:
    place: Place
    json: bool
    placed: bool
    """Whether the user said where the clade is."""

    @contextmanager
    def link(self, *, create: bool = False, timeout_s: float = 30) -> Iterator[Link]:
        """Unless asked to `create` it, a home that does not exist reads as empty and is left alone."""
        with ExitStack() as stack:
            place = self.place
            if not (create or place.exists()):
                place = replace(place, home=Path(stack.enter_context(tempfile.TemporaryDirectory())))
            link = open_link(place, timeout_s)
            stack.enter_context(closing(link))
            yield link

    def answer(self, document: object, show: Callable[[], None]) -> None:
        if self.json:
            sys.stdout.buffer.write(to_json(document, indent=2) + b"\n")
            sys.stdout.buffer.flush()
        else:
            show()

    @staticmethod
    def note(text: str) -> None:
        print(inert(text), file=sys.stderr)


def require_extra(extra: str, *modules: str) -> None:
    if missing := [name for name in modules if not find_spec(name)]:
        raise Refused(f"{missing[0]} is not installed; add the extra with `pip install '.[{extra}]'` in Bardo's folder")


def _common(
    home: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The clade's folder. [default: BARDO_HOME or ~/.bardo]")
    ] = None,
    nats: Annotated[
        str | None, typer.Option(metavar="URL", help="Use a running fleet. [default: BARDO_NATS_URL]")
    ] = None,
    database: Annotated[
        str | None, typer.Option(metavar="URL", help="Keep logs in PostgreSQL. [default: BARDO_DATABASE_URL]")
    ] = None,
    clade: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="One of several clades. [default: BARDO_CLADE or default]"),
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> Session:
    place = Place.of(home, nats, database, clade)
    return Session(
        place, json, placed=place != Place(Path("~/.bardo").expanduser(), None, None, "default") or bool(home)
    )


def command(app: typer.Typer, function: Callable[..., None], name: str | None = None) -> None:
    """Registers `function(session, ...)`, adding the common options and turning errors into exit statuses."""
    common = inspect.signature(_common).parameters

    def run(**options: Any) -> None:
        as_json = options["json"]
        try:
            function(_common(**{key: options.pop(key) for key in common}), **options)
            sys.stdout.flush()
        except Refused as error:
            _fail(str(error), error.code, BAD_INPUT, as_json)
        except Damaged as error:
            hint = "" if function.__name__ == "verify" else ". `bardo audit verify` checks the whole record."
            _fail(f"{error}{hint}", "damaged", FAILED, as_json)
        except Unavailable as error:
            _fail(str(error), "unavailable", UNREACHABLE, as_json)
        except BrokenPipeError:
            # The reader, such as `head`, has all that it wants.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            _fail(f"{error.filename or 'a file'}: {error.strerror or error}", "invalid", BAD_INPUT, as_json)

    own = list(inspect.signature(function).parameters.values())[1:]
    parameters = [p.replace(kind=inspect.Parameter.KEYWORD_ONLY) for p in (*own, *common.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(name or function.__name__, help=inspect.getdoc(function))(run)


def _fail(message: str, code: str, status: int, as_json: bool) -> NoReturn:
    print(f"error: {inert(message)}", file=sys.stderr)
    if as_json:
        document = {"ok": False, "error": {"code": code, "message": inert(message)}}
        sys.stdout.buffer.write(to_json(document) + b"\n")
    raise typer.Exit(status)
