"""The Library's read side: a disposable projection of its log, for search and for people to read."""

from bardo_library.index.index import Index

__all__ = ["Index"]
