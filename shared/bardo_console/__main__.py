"""Now `bardo_cli.__main__`."""

from bardo_cli.__main__ import main

__all__ = ["main"]

if __name__ == "__main__":
    main()
