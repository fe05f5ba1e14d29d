"""Rolls that a golem cannot foresee and an auditor can check.

A golem's secret comes from the clade key, which is never logged. The secret's hash is published at birth
and the secret itself at death.
"""

import hashlib
import hmac
from collections.abc import Callable
from typing import Protocol


class Dice(Protocol):
    @property
    def commitment(self) -> str: ...

    @property
    def secret(self) -> str | None: ...

    def roll(self, age: int) -> float: ...


Keyring = Callable[[str, int | None], Dice]
"""Gives the dice of a golem, from its id and the seed of its birth."""


class FairDice:
    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self.secret = secret.hex()
        self.commitment = hashlib.sha256(secret).hexdigest()

    def roll(self, age: int) -> float:
        """Uniform in [0, 1): the first 53 bits of HMAC-SHA-256 of the age in decimal."""
        digest = hmac.digest(self._secret, str(age).encode(), "sha256")
        return (int.from_bytes(digest[:8]) >> 11) / 2**53


def keyring(clade_key: Callable[[], bytes]) -> Keyring:
    def dice(golem: str, seed: int | None) -> Dice:
        key = clade_key() if seed is None else f"seed {seed}".encode()
        return FairDice(hmac.digest(key, golem.encode(), "sha256"))

    return dice
