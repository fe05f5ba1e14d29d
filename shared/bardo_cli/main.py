"""The whole command line, for programs that run it in their own process."""

from bardo_cli.contents import build

app = build()
