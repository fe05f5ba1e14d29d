"""Commands that live reference golems: on a user's observations, or in a simulated market."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bardo import Clade, Refused
from bardo.reasons import when
from bardo_console import options, views
from bardo_console.session import FAILED, Session
from bardo_console.text import counted, progress_bar, say, share, table
from bardo_contracts.curator import EvidenceCounted, LessonsKept
from bardo_contracts.knowledge import Judgement, Memory
from bardo_contracts.settings import SCALES, Settings
from bardo_contracts.thanatopsis import Testament

if TYPE_CHECKING:
    from bardo_lab.life import Generation
    from bardo_lab.lineage import Run

Seed = Annotated[int, typer.Option(help="Makes the run, and its stochastic clock, repeatable.")]

_DEMO_TICKS, _DEMO_SHIFTS, _DEMO_LEARN_FOR, _DEMO_MAX_AGE = 8_000, 3, 600, 2_400
_GENERATIONS_SHOWN = 40


def _column(about: str) -> Any:
    return typer.Option(metavar="COL", help=about)


def run(
    session: Session,
    file: Annotated[Path, typer.Argument(help="Observations, a row each; - is standard input.")],
    target: Annotated[str | None, _column("The label to predict.")] = None,
    features: Annotated[str | None, typer.Option(metavar="A,B", help="[default: all other columns]")] = None,
    price: Annotated[str | None, _column("Predict a market, from this price.")] = None,
    yield_: Annotated[str | None, typer.Option("--yield", metavar="COL", help="The market's yield.")] = None,
    gas: Annotated[str | None, _column("The market's gas price.")] = None,
    protocol: Annotated[str | None, _column("The protocol's state.")] = None,
    time: Annotated[str | None, _column("Sort the rows by this time.")] = None,
    name: Annotated[str | None, typer.Option(help="The lineage's name. [default: the file's]")] = None,
    golems: Annotated[int, typer.Option(min=1, max=1_000, help="How many lineages live side by side.")] = 1,
    seed: Seed = 0,
    learn_for: Annotated[int | None, typer.Option(min=0, metavar="TICKS", help="Then freeze each golem.")] = None,
    delay: Annotated[int, typer.Option(min=0, max=9_999, metavar="TICKS", help="Outcomes come this late.")] = 0,
    max_age: Annotated[int | None, typer.Option(min=1, metavar="TICKS", help="Also die at this age.")] = None,
    no_mortality: Annotated[bool, typer.Option("--no-mortality", help="The clocks only advise.")] = False,
    no_inheritance: Annotated[bool, typer.Option("--no-inheritance", help="Successors start blank.")] = False,
    skip_bad_rows: options.SkipBadRows = False,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    config: options.Config = None,
    sets: options.Set = None,
) -> None:
    """Live a lineage of reference golems over observations, predicting each row before seeing its outcome."""
    from bardo_console.files.golems import default_name
    from bardo_console.files.observations import read_observations
    from bardo_contracts.ticks import DEFAULT_DIMENSION
    from bardo_lab.life import Plan
    from bardo_lab.lineage import live
    from bardo_lab.market import market_dimensions, market_observations
    from bardo_lab.observation import Observation

    if (target is None) == (price is None):
        raise Refused("say what to predict with either --target COL or --price COL")
    if (target and (yield_ or gas or protocol)) or (price and features):
        raise Refused("--features goes with --target; --yield, --gas and --protocol go with --price")
    settings = options.wanted_settings(config, sets)
    if Settings().changed(settings).fitness.scale not in (None, *SCALES["labels"]):
        raise Refused(f"the reference golem predicts labels, whose scales are {', '.join(SCALES['labels'])}")
    settings |= {"senescence.mode": "advise"} if no_mortality else {}
    settings |= {"senescence.max_age_ticks": max_age} if max_age else {}
    stem = default_name(file, name)[:180]
    with read_observations(
        file,
        required=[column for column in (target, price, yield_, gas, protocol) if column],
        numeric=[column for column in (price, yield_, gas) if column],
        features=(options.names(features) or None) if target else [],
        time=time,
        skip_bad_rows=skip_bad_rows,
        date_order=date_order,
        decimal=decimal,
    ) as rows:
        for note in rows.notes:
            session.note(f"note: {note}")
        if price:
            dimensions = market_dimensions(yield_=yield_, gas=gas, protocol=protocol)
            observations = market_observations(rows, price=price, yield_=yield_, gas=gas, protocol=protocol)
        else:
            dimensions, answer = [DEFAULT_DIMENSION], str(target)
            observations = (
                Observation(
                    {feature: cells[feature] for feature in rows.features},
                    {DEFAULT_DIMENSION: None if cells[answer] is None else str(cells[answer])},
                    moment,
                )
                for moment, cells in rows
            )
        names = [stem] if golems == 1 else [f"{stem}-{number + 1}" for number in range(golems)]
        plans = [
            Plan(one, dimensions, settings, seed, learn_for, delay, sibling=i > 0, inherit=not no_inheritance)
            for i, one in enumerate(names)
        ]
        with session.link(create=True) as link, progress_bar("Living", rows.rows) as progress:
            result = live(Clade(link), observations, plans, progress)
    session.answer(vars(result) | {"skipped": rows.skipped}, lambda: _show_run(result))


def _show_run(result: "Run") -> None:
    table(
        ["golem", ">ticks", ">accuracy", ">naive", ">first 100", ">inherited", "fate"],
        (
            [
                one.golem,
                f"{one.ticks:,}",
                share(one.accuracy),
                share(one.naive_accuracy),
                share(one.early_accuracy),
                f"{one.inherited:,}",
                f"died {when(one.death)} ({one.death.cause})" if one.death else "alive",
            ]
            for one in result.generations[-_GENERATIONS_SHOWN:]
        ),
    )
    say()
    last = result.generations[-1]
    if last.heuristics:
        say(f"The best of what {last.golem} learned:")
        for heuristic in last.heuristics[:3]:
            say(f"  {heuristic}")
    say(
        f"{counted(result.ticks, 'tick')}, {counted(result.deaths, 'death')}: {share(result.accuracy)} right, "
        f"against {share(result.naive_accuracy)} for the naive forecaster.",
        "bold",
    )


@dataclass(frozen=True)
class _Heir:
    """What a successor was given, by its latest verdict on each entry. The confirmed are also still in use."""

    life: "Generation"
    confirmed: list[tuple[Memory, Judgement]]
    overturned: list[tuple[Memory, Judgement]]


def _heir(clade: Clade, life: "Generation") -> _Heir:
    given: dict[str, Memory] = {}
    latest: dict[str, Judgement] = {}
    for record in clade.events(LessonsKept, EvidenceCounted, golem=life.golem):
        if isinstance(record.event, LessonsKept):
            given |= {memory.id: memory for memory in record.event.memories if memory.provenance != "own"}
        elif isinstance(record.event, EvidenceCounted):
            latest |= {judgement.entry: judgement for judgement in record.event.judgements}
    tried = [(memory, latest[entry]) for entry, memory in given.items() if entry in latest]
    tried.sort(key=lambda pair: (-(pair[0].offered or 0), pair[0].content))
    confirmed = [pair for pair in tried if pair[1].verdict == "validated" and pair[0].status == "active"]
    return _Heir(life, confirmed, [pair for pair in tried if pair[1].verdict == "contradicted"])


def _show_inheritance(testament: Testament, heirs: list[_Heir]) -> None:
    say(f"From the testament of {testament.golem}, which holds {len(testament.entries):,} entries:", "bold")
    parts = testament.reflection
    for part, points in (
        ("worked", parts.what_worked),
        ("wrong", parts.what_i_got_wrong),
        ("end", parts.what_killed_me),
    ):
        for point in points[:1]:
            say(f"  {part + ':':<8}{point.text}")
    say()
    say("The Library equipped each heir, and outcomes then tried what it was given:", "bold")
    table(
        ["heir", ">inherited", ">first 100", ">confirmed", ">overturned"],
        (
            [life.golem, str(life.inherited), share(life.early_accuracy), str(len(confirmed)), str(len(overturned))]
            for life, confirmed, overturned in ((heir.life, heir.confirmed, heir.overturned) for heir in heirs)
        ),
    )
    for verb in ("confirmed", "overturned"):
        if heir := next((heir for heir in heirs if getattr(heir, verb)), None):
            memory, judgement = getattr(heir, verb)[0]
            say(f"  {heir.life.golem} {verb} {memory.id}: {memory.content} ({judgement.source})")


def demo(session: Session, seed: Seed = 0, config: options.Config = None, sets: options.Set = None) -> None:
    """Live a simulated clade through three regime shifts, then audit it. It has a clade of its own by default."""
    from bardo_audit.story import tell
    from bardo_audit.verify import verify
    from bardo_lab.life import Plan
    from bardo_lab.lineage import live
    from bardo_lab.world import DIMENSIONS, shift_ticks, simulated_market

    settings = options.wanted_settings(config, sets)
    if not session.placed:
        session = replace(session, place=replace(session.place, clade="demo"))
    plans = [
        Plan("frozen", DIMENSIONS, settings, seed, _DEMO_LEARN_FOR),
        Plan("immortal", DIMENSIONS, settings | {"senescence.mode": "advise"}, seed, _DEMO_LEARN_FOR),
        Plan("learner", DIMENSIONS, settings, seed),
        Plan("dynasty", DIMENSIONS, settings | {"senescence.max_age_ticks": _DEMO_MAX_AGE}, seed),
    ]
    with session.link(create=True) as link:
        clade, key = Clade(link), session.place.known_key()
        with progress_bar("Living", _DEMO_TICKS) as progress:
            result = live(clade, simulated_market(seed, _DEMO_TICKS, _DEMO_SHIFTS), plans, progress)
        lived = {one.lineage for one in result.generations}
        lineages = [one for one in clade.lineages() if one.id in lived]
        story = next((tell(link, key, one.golem) for one in result.generations if one.death), None)
        founder, *successors = (one for one in result.generations if one.lineage == result.generations[-1].lineage)
        heirs = [_heir(clade, one) for one in successors]
        testament = clade.testament(founder.golem) if heirs else None
        audit = verify(link, key)

    def show() -> None:
        shifts = ", ".join(f"{tick:,}" for tick in shift_ticks(_DEMO_TICKS, _DEMO_SHIFTS))
        say(f"A simulated market whose hidden rules change at ticks {shifts}.", "bold")
        say(f"  frozen    stops learning after {_DEMO_LEARN_FOR} ticks, and is replaced when it dies")
        say("  immortal  is the same, but nothing may kill it")
        say("  learner   never stops learning")
        say(f"  dynasty   is the same, but dies every {_DEMO_MAX_AGE:,} ticks and hands on what it knows")
        say()
        views.golems([golem for one in lineages for golem in one.golems])
        say()
        say("Over the whole run: " + ", ".join(f"{one.id} {share(one.accuracy)}" for one in lineages) + ".")
        say()
        if story:
            views.story(story)
            say()
        if testament:
            _show_inheritance(testament, heirs)
            say()
        views.verification(audit)
        place = session.place
        where = f"--nats {place.nats.rpartition('@')[2]}" if place.nats else f"--home {place.folder}"
        say(f"Next: bardo status {where}")
        if testament:
            say(f"      bardo testament {testament.golem} {where}")
        for memory, _ in [pair for heir in heirs for pair in heir.overturned + heir.confirmed][:1]:
            say(f"      bardo library trace {memory.id} {where}")
        say(f"      bardo replay {where} --set senescence.grace_ticks=100")

    session.answer(vars(result) | {"simulated": True, "ok": audit.ok, "audit": audit}, show)
    if not audit.ok:
        raise typer.Exit(FAILED)
