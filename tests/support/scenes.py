"""A small simulated clade with something on every screen."""

from datetime import UTC, datetime, timedelta

from bardo import Claim, Lesson, Link
from tests.support.streams import guesses, send
from tests.support.traces import feed, rules

AT_ONCE = {"knowledge.last_words_s": 0}
HOSTILE = '<script>alert(1)</script> [bold]x[/] \x1b[31m =1+1 " OR *'
SHOWN = HOSTILE.replace("\x1b", r"\x1b")
ODD_ID = "<b>[red]交/?#&'"


def teach(golem):
    """Its first lesson is too weak for the Library to admit."""
    golem.learn("Mondays may be slower", confidence=0.3)
    gas = golem.learn(
        "Gas is cheap at night", "heuristic", confidence=0.92, domain="gas", annotations={"emotion": "joy"}
    )
    golem.study(
        [
            Lesson(
                content="Large swaps get sandwiched",
                category="warning",
                confidence=0.8,
                annotations={"emotion": "fear"},
            ),
            Lesson(
                content="Cheap gas fills the pools",
                category="causal_edge",
                confidence=0.75,
                link=Link(cause="gas", effect="depth"),
            ),
            Lesson(
                content="Rebalance at night",
                confidence=0.65,
                rests_on=[gas],
                claim=Claim(subject="when", value="night"),
            ),
        ]
    )


def fading(clade, name="router"):
    """A golem that 1,000 more ticks at chance will kill, from tick 601 on."""
    golem = clade.summon(name, settings=AT_ONCE, equip=False)
    teach(golem)
    send(golem, guesses(0, (600, 0.9)))
    return golem


def awaiting_approval(clade, name="desk", **tickets):
    """A rule that was rolled back needs the owner before it returns."""
    golem, start = clade.summon(name, equip=False, archetype="desk"), datetime.now(UTC) - timedelta(days=37)
    feed(golem, 0, 18, start=start, **tickets)
    clade.rules.rollback(rules(clade, "active", golem=name)[0].id)
    feed(golem, 18, 18, start=start, **tickets)
    (waiting,) = rules(clade, "pending")
    return waiting


def hostile(clade):
    """Text that wants to be markup, in every place where a user's text is shown."""
    golem = clade.summon(ODD_ID, settings={"affect.enabled": True}, archetype=ODD_ID, equip=False)
    entry = golem.learn(HOSTILE, "warning", confidence=0.9, domain=ODD_ID, annotations={"emotion": HOSTILE})
    send(golem, guesses(0, (60, 0.9)), regime=[ODD_ID] * 60)
    golem.quit(note=HOSTILE)
    golem.last_words(HOSTILE)
    rivals = [
        Lesson(content=f"{HOSTILE} {value}", confidence=0.9, claim=Claim(subject="s", value=value)) for value in (1, 2)
    ]
    clade.library.add(rivals, channel="purchase")
    clade.library.save_bundle(ODD_ID, [entry], description=HOSTILE)
    return awaiting_approval(clade, teams={"refunds": HOSTILE, "login": ODD_ID})
