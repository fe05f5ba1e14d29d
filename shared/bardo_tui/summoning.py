"""The forms for summoning a golem and for giving a dead one a successor."""

from collections.abc import Sequence
from typing import Any, Literal

from bardo import Birth, Equip, Golem
from bardo.words import counted
from bardo_contracts.succession import Summon
from bardo_operations.golems import unused_id
from bardo_operations.parsing import names
from bardo_operations.settings import wanted_settings
from bardo_tui.equip import Equipping, Newborn
from bardo_tui.forms import Field, Values
from bardo_tui.view import View

_SETTINGS = Field("settings", "such as senescence.preset=low-volume")


def summon(view: View[Any], include: Sequence[str] = (), bundle: str | None = None) -> None:
    clade = view.clade

    def check(values: Values) -> Newborn:
        name = unused_id(view.link, values["id"])
        wish = Summon.checked(
            kind=values["reports"] or None,
            dimensions=names(values["dimensions"]),
            archetype=values["archetype"] or "agent",
            strategy=values["strategy"],
            **_funding_and_settings(values),
        )
        how: dict[str, Any] = wish.model_dump(exclude={"equip", "by"})
        return Newborn(
            name, wish.archetype, wish.strategy, None, lambda equip: _born(clade.summon(name, equip=equip, **how))
        )

    fields = [
        Field("id", "the name that your agent will report under"),
        Field("reports", "labels (the default), numbers, score or pnl"),
        Field("dimensions", "if it predicts several things: price,volume"),
        Field("archetype", "its type of agent; the like share lessons"),
        Field("strategy", "what it is meant to do; this guides its loadout"),
        Field("funding", "a starting balance, if it can run out"),
        _SETTINGS,
    ]
    wish = Equip(include=list(include), bundle=bundle)
    view.ask(
        "Summon a golem. Only its id is needed.",
        fields,
        check,
        lambda one: view.app.push_screen(Equipping(one, wish)),
    )


def succeed(view: View[Any], dead: Birth, choice: Literal["continue", "clean"]) -> None:
    clade = view.clade

    def check(values: Values) -> Newborn | str:
        name, strategy = values["id"] and unused_id(view.link, values["id"]), values["strategy"]
        how: dict[str, Any] = _funding_and_settings(values) | {"successor": name or None, "strategy": strategy or None}
        if choice == "clean":
            return _born(clade.succeed(dead.golem, choice, **how))
        # The heir's loadout depends on the testament, so the wait for last words is cut short here.
        clade.testament(dead.golem, wait=False)
        return Newborn(
            name or f"the heir of {dead.golem}",
            dead.archetype,
            strategy or dead.strategy,
            dead,
            lambda equip: _born(clade.succeed(dead.golem, choice, equip=equip, **how)),
        )

    def go_on(result: Newborn | str) -> object:
        return result if isinstance(result, str) else view.app.push_screen(Equipping(result, Equip()))

    question = {
        "continue": f"Continue the lineage of {dead.golem}. Next you equip the heir.",
        "clean": f"Follow {dead.golem} with a new lineage, which inherits nothing.",
    }[choice]
    fields = [Field("id", "chosen for you"), Field("strategy", "as before"), Field("funding", "as before"), _SETTINGS]
    view.ask(f"{question} All of this may stay empty.", fields, check, go_on)


def _funding_and_settings(values: Values) -> dict[str, Any]:
    funding = Summon.checked(funding=values["funding"] or None).funding
    return {"funding": funding, "settings": wanted_settings(None, values["settings"].split())}


def _born(golem: Golem | None) -> str:
    assert golem
    return f"{golem.id} is born, with {counted(golem.status().inherited, 'inherited lesson')}."
