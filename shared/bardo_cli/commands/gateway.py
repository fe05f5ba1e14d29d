"""Commands that serve a clade over HTTP and MCP."""

import json
from pathlib import Path
from typing import Annotated

import typer

from bardo import Refused
from bardo_cli.session import Session, require_extra


def gateway(
    session: Session,
    host: Annotated[str, typer.Option(help="Beyond loopback it needs BARDO_ACCOUNT_JWT_FILE.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free one.")] = 8080,
    tls_cert: Annotated[Path | None, typer.Option(metavar="FILE", help="Serve HTTPS with this certificate.")] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's key.")] = None,
) -> None:
    """Serve the owner's dashboard, the HTTP API, the event stream and MCP."""
    if (tls_cert is None) != (tls_key is None):
        raise Refused("--tls-cert and --tls-key go together")
    _prepare(session)
    from bardo_gateway.server import serve

    def ready(url: str) -> None:
        document = json.dumps({"ready": True, "url": url, "clade": session.place.clade})
        print(document if session.json else f"ready: gateway on {url}", flush=True)

    serve(session.place, host, port, (tls_cert, tls_key) if tls_cert and tls_key else None, ready)


def mcp(
    session: Session,
    golem: Annotated[
        str | None, typer.Option(metavar="ID", help="The golem that tools act as. [default: the token's]")
    ] = None,
) -> None:
    """Serve MCP on standard input and output, for an LLM agent."""
    _prepare(session)
    from bardo_gateway.mcp_server import serve_stdio

    serve_stdio(session.place, golem)


def _prepare(session: Session) -> None:
    from bardo_runtime import logs

    require_extra("gateway", "fastapi", "mcp", "uvicorn")
    logs.configure()
    logs.conceal(session.place.token)
