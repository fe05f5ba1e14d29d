"""Adapts a user's model to the interface of the reference learner."""

import hashlib
import importlib
import sys
from collections.abc import Callable, Sequence
from functools import cache
from math import isfinite
from operator import attrgetter
from pathlib import Path
from typing import Any

from bardo import Refused
from bardo_lab.learner import Features, Forecast, Outcome

_MAX_NUMBER = 1e100


@cache
def factory(name: str) -> Callable[[], Any]:
    """Imports `module:factory`, also from the working folder, and tries it once."""
    module, _, attribute = name.partition(":")
    if not (module and attribute):
        raise Refused(f"--model {name!r} must be module:factory, as in river.naive_bayes:GaussianNB")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        make: Callable[[], Any] = attrgetter(attribute)(importlib.import_module(module.removesuffix(".py")))
        model = make()
        again = make()
    except (Exception, SystemExit) as error:
        raise Refused(f"--model {name!r} cannot be made: {type(error).__name__}: {error}") from None
    if missing := [method for method in ("predict_one", "learn_one") if not callable(getattr(model, method, None))]:
        raise Refused(f"--model {name!r} gives a {type(model).__name__}, which has no {missing[0]}")
    if again is model:
        raise Refused(f"--model {name!r} gives the same object each time; each golem needs a new one")
    return make


def source_digest(name: str) -> str:
    """Hashes the factory's own file. Changes to the modules that it imports go unnoticed."""
    factory(name)
    path = getattr(sys.modules[name.partition(":")[0].removesuffix(".py")], "__file__", None)
    return hashlib.sha256(Path(path).read_bytes() if path else b"").hexdigest()


class Model:
    """One model for each dimension. Labels reach it as text, and missing features are left out."""

    def __init__(self, name: str, dimensions: Sequence[str], *, numbers: bool) -> None:
        self._name, self._numbers = name, numbers
        self._models = {dimension: factory(name)() for dimension in dimensions}
        # River marks the classifiers that know only True and False.
        self._pairs: dict[str, list[str]] = {
            dimension: [] for dimension, model in self._models.items() if not getattr(model, "_multiclass", True)
        }

    def predict(self, features: Features) -> Forecast:
        answers = {name: self._call(name, "predict_one", features) for name in self._models}
        return Forecast({name: self._label(name, answer) for name, answer in answers.items()}, None, {}, {})

    def learn(self, features: Features, outcome: Outcome, *, predicted: bool = True) -> None:
        for name in self._models:
            if label := outcome.get(name):
                self._call(name, "learn_one", features, self._target(name, label))

    def observe(self, outcome: Outcome, *, predicted: bool = True) -> None:
        """A model sees outcomes only by learning."""

    def forget_outcomes(self) -> None:
        """A model keeps no outcomes to forget."""

    def _target(self, dimension: str, label: str) -> object:
        if self._numbers:
            return float(label)
        if (pair := self._pairs.get(dimension)) is None:
            return label
        if label not in pair:
            pair.append(label)
        if len(pair) > 2:
            raise Refused(f"--model {self._name!r} knows two classes, but there are {', '.join(map(repr, pair))}")
        return label == pair[0]

    def _label(self, dimension: str, answer: Any) -> str:
        if answer is None:
            return ""
        if self._numbers:
            try:
                return repr(number) if isfinite(number := float(answer)) and abs(number) <= _MAX_NUMBER else ""
            except (TypeError, ValueError, OverflowError):
                raise Refused(f"--model {self._name!r} predicted {answer!r:.80}, which is no number") from None
        if (pair := self._pairs.get(dimension)) is not None:
            return "" if not pair else pair[0] if answer else pair[-1]
        return str(answer)

    def _call(self, dimension: str, method: str, features: Features, *target: object) -> Any:
        given = {name: value for name, value in features.items() if value is not None}
        try:
            return getattr(self._models[dimension], method)(given, *target)
        except Exception as error:
            words = [name for name, value in given.items() if isinstance(value, str)]
            hint = f". It was given text in {', '.join(map(repr, words[:3]))}" if words else ""
            raise Refused(f"--model {self._name!r} failed in {method}: {type(error).__name__}: {error}{hint}") from None
