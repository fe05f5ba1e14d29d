"""Starts the command. Loading it takes long enough for a Ctrl-C to fall there."""

import gc
import io
import sys

_INTERRUPTED = 130


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that cannot show a user's text gets its escapes, not a crash.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        # Nothing that loading makes is garbage, so looking for any only slows every command down.
        gc.disable()
        from bardo_cli.main import app

        gc.freeze()
        gc.enable()
        app(prog_name="bardo")
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


if __name__ == "__main__":
    main()
