"""What an owner requires of a golem, such as `recall[fraud] >= 0.8` or `mae <= 5`."""

import re
from typing import NamedTuple

from bardo_contracts.limits import MAX_LABEL_CHARS, MAX_NUMBER, MAX_OBJECTIVES
from bardo_contracts.tasks import Task
from bardo_contracts.values import label, quoted


class Measurable(NamedTuple):
    tasks: tuple[Task, ...]
    at_least: bool
    """Whether more is better."""
    is_share: bool = True
    of: str = ""
    """`class` if it needs a class in brackets, and `name` if it may have a name there."""


_CLASSES: tuple[Task, ...] = ("labels", "probabilities")
MEASURABLE = {
    "accuracy": Measurable(_CLASSES, at_least=True),
    "precision": Measurable(_CLASSES, at_least=True, of="class"),
    "recall": Measurable(_CLASSES, at_least=True, of="class"),
    "f1": Measurable(_CLASSES, at_least=True, of="class"),
    "auc": Measurable(("probabilities",), at_least=True),
    "log_loss": Measurable(("probabilities",), at_least=False, is_share=False),
    "brier": Measurable(("probabilities",), at_least=False),
    "mae": Measurable(("numbers",), at_least=False, is_share=False),
    "rmse": Measurable(("numbers",), at_least=False, is_share=False),
    "score": Measurable(("score",), at_least=True, of="name"),
    "win_rate": Measurable(("pnl",), at_least=True),
    "pnl": Measurable(("pnl",), at_least=True, is_share=False),
}
_FORM = re.compile(
    r"(?P<measure>[a-z][a-z0-9_ -]*?)\s*(\[(?P<of>.+)\])?\s*(?P<sign>>=?|<=?|≥|≤)\s*"
    r"(?P<limit>[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]{1,3})?)\s*(?P<percent>%)?",
    re.IGNORECASE,
)


class Objective(NamedTuple):
    measure: str
    of: str | None
    limit: float

    @staticmethod
    def parse(text: str) -> "Objective":
        """Raises ValueError, which pydantic reports under the setting's name."""
        if len(text) > MAX_LABEL_CHARS or not (found := _FORM.fullmatch(text.strip())):
            raise ValueError(f"{quoted(text)} is not an objective such as 'recall[fraud] >= 0.8' or 'mae <= 5'")
        measure, of = re.sub("[ -]", "_", found["measure"].lower()), (found["of"] or "").strip(" '\"") or None
        if not (it := MEASURABLE.get(measure)):
            raise ValueError(f"an objective cannot be set on {quoted(measure)}; it can on {', '.join(MEASURABLE)}")
        if (it.of == "class" and not of) or (of and not it.of):
            raise ValueError(
                f"{measure} needs a class, as in {measure}[fraud]" if it.of else f"{measure} takes no [name]"
            )
        if (found["sign"][0] in ">≥") != it.at_least:
            raise ValueError(f"{'more' if it.at_least else 'less'} {measure} is better, so write {_sign(it)}")
        # It is checked as it will be spelled, since the judge parses that spelling again.
        limit = float(f"{float(found['limit']) / (100 if found['percent'] else 1):.12g}")
        if it.is_share and not 0 < limit < 1:
            raise ValueError(f"the limit of {measure} must be between 0 and 1, such as 0.8 or 80%")
        if abs(limit) > MAX_NUMBER or (limit <= 0 and not it.at_least):
            raise ValueError(f"the limit of {measure} must be above 0 and at most {MAX_NUMBER:g}")
        return Objective(measure, label(of) if of and it.of == "class" else of, limit)

    def __str__(self) -> str:
        of = f"[{self.of}]" if self.of else ""
        return f"{self.measure}{of} {_sign(MEASURABLE[self.measure])} {self.limit:.12g}"


def spelled(objectives: object) -> object:
    """A list of objectives in one spelling, from a list or from one text with commas or semicolons between them."""
    if isinstance(objectives, str):
        objectives = re.findall(r"(?:\[[^\]]*\]|[^,;])+", objectives[: MAX_OBJECTIVES * MAX_LABEL_CHARS + 1])
    if not (isinstance(objectives, list | tuple) and all(isinstance(text, str) for text in objectives)):
        return objectives
    return list(dict.fromkeys(str(Objective.parse(text)) for text in objectives if text.strip())) or None


def _sign(measurable: Measurable) -> str:
    return ">=" if measurable.at_least else "<="
