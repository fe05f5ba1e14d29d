"""Turns a table of prices into the market dimensions, without ever looking ahead.

Each outcome compares the current row with the rows before it:

- `price_direction`: `up` or `down` when the log return since the last price is more than half the
  usual absolute return, otherwise `flat`.
- `volatility_regime`: the mean absolute return of the latest 10 prices, this one included, is `low`,
  `medium` or `high` by the terciles of that same measure in the past.
- `yield_trend`: `increasing` or `decreasing` when the yield differs from the mean of its previous 10
  values by more than half the usual such difference, otherwise `stable`.
- `gas_condition`: `cheap`, `normal` or `expensive` by the quartiles of past gas prices; the middle
  half is normal.
- `protocol_state`: the cell itself when it says `normal`, `degraded` or `upgraded`. Otherwise a word
  of failure (such as `paused`) or a 0 is `degraded`, a value that differs from the last working one
  (a new version) is `upgraded`, and anything else is `normal`.

"Usual" and "past" mean the previous 1,440 values, a day of minutes, and at least 5. A missing cell,
or a price that is not positive, gives that dimension no outcome on that row.
"""

from bisect import bisect_left, bisect_right, insort
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from math import isfinite, log

from bardo_lab.observation import Observation

Cell = str | float | None

HISTORY_ROWS = 1440
MIN_HISTORY_ROWS = 5
SHORT_ROWS = 10
# The regime follows about the last 240 returns, and keeps a name for at least 60.
REGIME_ROWS = 240
REGIME_HOLD_ROWS = 60
BASIS_POINTS = 10_000
# No real quantity is this large, and sums of larger ones could overflow.
MAX_MAGNITUDE = 1e150
_FAILURE_WORDS = frozenset({"degraded", "paused", "halted", "frozen", "down", "error", "failed", "false"})


def market_dimensions(*, yield_: str | None, gas: str | None, protocol: str | None) -> list[str]:
    """The dimensions that a price column and these further columns allow."""
    optional = {"yield_trend": yield_, "gas_condition": gas, "protocol_state": protocol}
    allowed = [dimension for dimension, column in optional.items() if column is not None]
    return ["price_direction", "volatility_regime", *allowed]


def market_observations(
    rows: Iterable[tuple[float | None, Mapping[str, Cell]]],
    *,
    price: str,
    yield_: str | None,
    gas: str | None,
    protocol: str | None,
) -> Iterator[Observation]:
    """One observation for each (time, cells), from the first row that has any outcome.

    Features and the regime are read before the row is, so they cannot depend on it.
    """
    prices = _Prices()
    every: list[_Prices | _Yields | _Gas | _Protocol] = [prices, _Yields(), _Gas(), _Protocol()]
    columns = zip((price, yield_, gas, protocol), every, strict=True)
    readers = [(column, reader) for column, reader in columns if column is not None]
    started = False
    for time, cells in rows:
        regime = prices.regime.name
        features: dict[str, Cell] = {}
        outcome: dict[str, str | None] = {}
        for column, reader in readers:
            features.update(reader.features)
            outcome.update(reader.read(cells.get(column)))
        started = started or any(outcome.values())
        if started:
            yield Observation(features, outcome, time, regime)


class _History:
    """The latest values of a series, in order of size as well as of time."""

    def __init__(self) -> None:
        self._values: deque[float] = deque()
        self._sorted: list[float] = []
        self._total = 0.0

    def add(self, value: float) -> None:
        self._values.append(value)
        insort(self._sorted, value)
        self._total += value
        if len(self._values) > HISTORY_ROWS:
            oldest = self._values.popleft()
            del self._sorted[bisect_left(self._sorted, oldest)]
            self._total -= oldest
            # Taking out a value that dwarfed the rest leaves only rounding error.
            if abs(oldest) > abs(self._total):
                self._total = sum(self._values)

    def rank(self, value: float) -> float | None:
        """The share of past values below this one. Ties count half, so a constant is in the middle."""
        if len(self._sorted) < MIN_HISTORY_ROWS:
            return None
        return (bisect_left(self._sorted, value) + bisect_right(self._sorted, value)) / 2 / len(self._sorted)

    def mean(self) -> float | None:
        return self._total / len(self._values) if len(self._values) >= MIN_HISTORY_ROWS else None


class _Regime:
    """`calm` or `volatile`, and `rising`, `falling` or `sideways`.

    Volatile: recent absolute returns are over 1.25 times the usual, until they are back to the usual.
    Rising or falling: the recent mean return is over a tenth of the recent absolute return, which is
    about 1.2 standard errors of a random walk, until it is under a thirtieth.
    """

    def __init__(self) -> None:
        self.name = "calm sideways"
        self._returns = self._held = 0
        self._drift = self._size = 0.0

    def add(self, change: float, usual: float) -> None:
        self._returns += 1
        self._held += 1
        rate = max(2 / REGIME_ROWS, 1 / self._returns)
        self._drift += rate * (change - self._drift)
        self._size += rate * (abs(change) - self._size)
        if self._held < REGIME_HOLD_ROWS:
            return
        mood, trend = self.name.split()
        mood = "volatile" if self._size > usual * (1 if mood == "volatile" else 1.25) else "calm"
        leaning = "rising" if self._drift > 0 else "falling"
        trend = leaning if abs(self._drift) > self._size / (30 if trend == leaning else 10) else "sideways"
        if f"{mood} {trend}" != self.name:
            self.name, self._held = f"{mood} {trend}", 0


class _Prices:
    def __init__(self) -> None:
        self.features: dict[str, Cell] = dict.fromkeys(
            ("last_return_bps", "momentum_bps", "volatility_rank", "volatility_carried_rank")
        )
        self.regime = _Regime()
        self._log_price: float | None = None
        self._latest: deque[float] = deque(maxlen=SHORT_ROWS)
        self._moves = _History()
        self._volatilities = _History()

    def read(self, cell: Cell) -> dict[str, str | None]:
        price, previous = _number(cell), self._log_price
        if price is None or price <= 0:
            return {"price_direction": None, "volatility_regime": None}
        self._log_price = log(price)
        if previous is None:
            return {"price_direction": None, "volatility_regime": None}
        change = (self._log_price - previous) * BASIS_POINTS
        self._latest.append(change)
        moves = [abs(move) for move in self._latest]
        # Rounded, so that equal moves summed in another order still tie.
        volatility = round(sum(moves) / len(moves), 6)
        usual, rank = self._moves.mean(), self._volatilities.rank(volatility)
        self._moves.add(abs(change))
        self._volatilities.add(volatility)
        self.regime.add(change, usual or 0.0)
        self.features = {
            "last_return_bps": change,
            "momentum_bps": sum(self._latest),
            "volatility_rank": rank,
            # Where volatility will stand if the price does not move: the oldest return drops out.
            "volatility_carried_rank": self._volatilities.rank(sum(moves[1 - SHORT_ROWS :]) / SHORT_ROWS),
        }
        return {
            "price_direction": _by_size(change, usual, ("down", "flat", "up")),
            "volatility_regime": _by_rank(rank, 1 / 3, ("low", "medium", "high")),
        }


class _Yields:
    def __init__(self) -> None:
        self.features: dict[str, Cell] = {"yield_gap": None, "yield_rank": None}
        self._latest: deque[float] = deque(maxlen=SHORT_ROWS)
        self._gaps = _History()
        self._means = _History()

    def read(self, cell: Cell) -> dict[str, str | None]:
        value, trend = _number(cell), None
        if value is None:
            return {"yield_trend": None}
        if self._latest:
            gap = sum(value - earlier for earlier in self._latest) / len(self._latest)
            usual = self._gaps.mean()
            trend = _by_size(gap, usual, ("decreasing", "stable", "increasing"))
            self._gaps.add(abs(gap))
            self.features["yield_gap"] = gap / usual if usual else None
        self._latest.append(value)
        mean = sum(self._latest) / len(self._latest)
        self.features["yield_rank"] = self._means.rank(mean)
        self._means.add(mean)
        return {"yield_trend": trend}


class _Gas:
    def __init__(self) -> None:
        self.features: dict[str, Cell] = {"gas_rank": None}
        self._prices = _History()

    def read(self, cell: Cell) -> dict[str, str | None]:
        value = _number(cell)
        if value is None:
            return {"gas_condition": None}
        rank = self.features["gas_rank"] = self._prices.rank(value)
        self._prices.add(value)
        return {"gas_condition": _by_rank(rank, 1 / 4, ("cheap", "normal", "expensive"))}


class _Protocol:
    def __init__(self) -> None:
        self.features: dict[str, Cell] = {}
        self._working: Cell = None

    def read(self, cell: Cell) -> dict[str, str | None]:
        value = (cell.strip().lower() or None) if isinstance(cell, str) else _number(cell)
        if value is None:
            return {"protocol_state": None}
        if value in ("normal", "upgraded"):
            return {"protocol_state": str(value)}
        if value == 0 or value in _FAILURE_WORDS:
            return {"protocol_state": "degraded"}
        previous, self._working = self._working, value
        return {"protocol_state": "normal" if previous in (None, value) else "upgraded"}


def _number(cell: Cell) -> float | None:
    if cell is None or isinstance(cell, str):
        return None
    return cell if isfinite(cell) and abs(cell) < MAX_MAGNITUDE else None


def _by_size(change: float, usual: float | None, classes: tuple[str, str, str]) -> str | None:
    if usual is None:
        return None
    return classes[1] if abs(change) <= usual / 2 else classes[2] if change > 0 else classes[0]


def _by_rank(rank: float | None, tail: float, classes: tuple[str, str, str]) -> str | None:
    if rank is None:
        return None
    return classes[0] if rank < tail else classes[2] if rank > 1 - tail else classes[1]
