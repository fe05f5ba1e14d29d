"""Subjects are `bardo.<clade>.<kind>.<service>.<partition>.<message>.<golem>`."""

import re
import zlib
from functools import lru_cache
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from bardo_contracts.errors import Refused
from bardo_contracts.values import quoted

NO_KEY = "~"
NAME = re.compile(r"[a-z][a-z0-9-]{0,23}")


def checked_name(name: str, what: str) -> str:
    """Clades and services name subjects, files and schemas, so their names are plain."""
    if not NAME.fullmatch(name):
        raise Refused(
            f"the {what} name {quoted(name)} must be a lower-case letter and up to 23 more "
            "lower-case letters, digits or hyphens"
        )
    return name


@lru_cache(maxsize=16_384)
def token(key: str) -> str:
    """Any id as one subject token: bytes other than letters, digits, `-` and `_` become %XX."""
    return quote(key, safe="").replace(".", "%2E").replace("~", "%7E") or NO_KEY


def partition_of(key: str, partitions: int) -> int:
    """CRC-32 of the id's UTF-8, which every language can compute. Stored histories depend on it."""
    return zlib.crc32(key.encode()) % partitions


class Address(NamedTuple):
    service: str
    partition: int
    name: str
    key: str


def subject(
    clade: str,
    kind: Literal["command", "event"],
    service: str = "*",
    partition: int | None = None,
    message_type: str = "*",
    key: str | None = None,
) -> str:
    """A subject, with a wildcard for each part that is left out."""
    name = message_type.rpartition(".")[2]
    place = "*" if partition is None else partition
    return f"bardo.{clade}.{kind}.{service}.{place}.{name}.{'*' if key is None else token(key)}"


def reply_prefix(clade: str) -> str:
    return f"bardo.{clade}.reply"


def address(text: str) -> Address:
    *_, service, partition, name, key = text.split(".")
    try:
        return Address(service, int(partition), name, "" if key == NO_KEY else unquote(key, errors="strict"))
    except ValueError:
        raise Refused(f"the subject {quoted(text)} has no valid partition and golem") from None
