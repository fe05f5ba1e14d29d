"""Lives reference golems in a simulated market, and shows what Bardo made of them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import typer

from bardo import Clade
from bardo_cli import options, views
from bardo_cli.commands import report
from bardo_cli.commands.runs import Seed
from bardo_cli.session import FAILED, Session
from bardo_cli.text import progress_bar, say, share, table
from bardo_contracts.curator import EvidenceCounted, LessonsKept
from bardo_contracts.knowledge import Judgement, Memory
from bardo_contracts.thanatopsis import Testament

if TYPE_CHECKING:
    from bardo_lab.life import Generation


_DEMO_TICKS, _DEMO_SHIFTS, _DEMO_LEARN_FOR, _DEMO_MAX_AGE = 8_000, 3, 600, 2_400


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
    from bardo_lab.lineage import live
    from bardo_lab.plan import Plan
    from bardo_lab.world import DIMENSIONS, shift_ticks, simulated_market

    settings = {"affect.enabled": True} | options.wanted_settings(config, sets)
    if not session.placed:
        session = replace(session, place=replace(session.place, clade="demo"))
    plans = [
        Plan("frozen", DIMENSIONS, settings, seed, _DEMO_LEARN_FOR),
        Plan("immortal", DIMENSIONS, settings | {"senescence.mode": "advise"}, seed, _DEMO_LEARN_FOR),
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
        audit, page = verify(link, key), session.place.folder / "report.html"
        page.parent.mkdir(parents=True, exist_ok=True)
        report.write(page, session.place, link, report.verdict_of(audit))

    def show() -> None:
        shifts = ", ".join(f"{tick:,}" for tick in shift_ticks(_DEMO_TICKS, _DEMO_SHIFTS))
        say(f"A simulated market whose hidden rules change at ticks {shifts}.", "bold")
        say(f"  frozen    stops learning after {_DEMO_LEARN_FOR} ticks, and is replaced when it dies")
        say("  immortal  is the same, but nothing may kill it")
        say(f"  dynasty   keeps learning, dies every {_DEMO_MAX_AGE:,} ticks, and hands on what it knows")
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
        say(f"Next: bardo tui {where}")
        if testament:
            say(f"      bardo testament {testament.golem} {where}")
        for memory, _ in [pair for heir in heirs for pair in heir.overturned + heir.confirmed][:1]:
            say(f"      bardo library trace {memory.id} {where}")
        say(f"      bardo replay {where} --set senescence.grace_ticks=100")
        say(f"Its report, with a plot of every life: {page}", "bold")

    session.answer(vars(result) | {"simulated": True, "ok": audit.ok, "audit": audit, "report": page}, show)
    if not audit.ok:
        raise typer.Exit(FAILED)
