"""The owner's acts."""

import json
from typing import Annotated, Any

import typer

from bardo import Clade, Equip, Refused
from bardo_cli import options
from bardo_cli.session import Session
from bardo_cli.text import counted, say
from bardo_contracts.settings import PRESETS, Settings
from bardo_contracts.succession import Choice
from bardo_contracts.ticks import Kind

Golem = Annotated[str, typer.Argument(help="The golem's id.")]
Note = Annotated[str, typer.Option("--note", "--reason", help="Why. It goes into the record.")]
Strategy = Annotated[str | None, typer.Option(help="What it is meant to do, in your words.")]
NoInheritance = Annotated[bool, typer.Option("--no-inheritance", help="Give it nothing from the Library.")]
Budget = Annotated[int, typer.Option(min=1, metavar="TOKENS", help="The most that its loadout may hold.")]
Bundle = Annotated[str | None, typer.Option(metavar="NAME", help="Add this bundle to its loadout.")]
Include = Annotated[list[str] | None, typer.Option(metavar="ID", help="Add this entry to its loadout.")]
Exclude = Annotated[list[str] | None, typer.Option(metavar="ID", help="Leave this entry out, unless essential.")]


def _equip(clade: Clade, budget: int, bundle: str | None, *entries: list[str] | None) -> Equip:
    include, exclude = ([clade.library.show(name).entry.id for name in names or ()] for names in entries)
    return Equip.checked(budget_tokens=budget, bundle=bundle, include=include, exclude=exclude)


def summon(
    session: Session,
    golem: Golem,
    kind: Annotated[Kind | None, typer.Option(help="What it reports. [default: labels]")] = None,
    dimensions: Annotated[str | None, typer.Option(metavar="A,B", help="What it predicts, if several things.")] = None,
    archetype: Annotated[str, typer.Option(help="The type of agent that it is.")] = "agent",
    strategy: Strategy = None,
    funding: options.Funding = None,
    no_inheritance: NoInheritance = False,
    budget: Budget = 4_000,
    bundle: Bundle = None,
    include: Include = None,
    exclude: Exclude = None,
    config: options.Config = None,
    sets: options.Set = None,
) -> None:
    """Give birth to a golem, so that an agent can report as it."""
    settings = options.wanted_settings(config, sets)
    with session.link(create=True) as link:
        clade = Clade(link)
        born = clade.summon(
            golem,
            kind=kind,
            dimensions=options.names(dimensions),
            archetype=archetype,
            strategy=strategy or "",
            funding=funding,
            settings=settings,
            equip=not no_inheritance and _equip(clade, budget, bundle, include, exclude),
        )
        inherited = born.status().inherited
    text = f"{golem} is born, on the scale {born.birth.scale}, with {counted(inherited, 'inherited lesson')}."
    session.answer({"id": golem, "inherited": inherited, **dict(born.birth)}, lambda: say(text))


def kill(session: Session, golem: Golem, note: Note = "") -> None:
    """End a golem's life. Death is final."""
    with session.link() as link:
        status = Clade(link).kill(golem, note)
    session.answer(status, lambda: say(f"{golem} {status.reason}."))


def succeed(
    session: Session,
    golem: Golem,
    choice: Annotated[
        Choice, typer.Option(help="Continue the lineage, start a new one clean, or end it.")
    ] = "continue",
    successor: Annotated[str | None, typer.Option("--as", metavar="ID", help="The successor's id.")] = None,
    strategy: Strategy = None,
    funding: options.Funding = None,
    no_inheritance: NoInheritance = False,
    budget: Budget = 4_000,
    bundle: Bundle = None,
    include: Include = None,
    exclude: Exclude = None,
    config: options.Config = None,
    sets: options.Set = None,
) -> None:
    """Choose, once, what follows a dead golem. A successor keeps its settings unless you change them."""
    settings = options.wanted_settings(config, sets)
    with session.link() as link:
        clade = Clade(link)
        equip = not no_inheritance and _equip(clade, budget, bundle, include, exclude)
        heir = clade.succeed(
            golem, choice, successor=successor, strategy=strategy, funding=funding, settings=settings, equip=equip
        )
        inherited = heir.status().inherited if heir else 0
    birth = heir.birth if heir else None
    text = f"The lineage of {golem} has ended."
    if birth:
        text = (
            f"{golem} is succeeded by {birth.golem}, generation {birth.generation} of the lineage {birth.lineage}, "
            f"with {counted(inherited, 'inherited lesson')}."
        )
    document = {
        "golem": golem,
        "choice": choice,
        "successor": birth and birth.golem,
        "inherited": inherited,
        "birth": birth,
    }
    session.answer(document, lambda: say(text))


def show_settings(
    session: Session,
    golem: Annotated[str | None, typer.Argument(help="A golem. Without one, the defaults.")] = None,
    config: options.Config = None,
    sets: options.Set = None,
) -> None:
    """Print settings as a golem.toml."""
    settings = Settings()
    if golem is not None:
        with session.link() as link:
            settings = settings.changed(Clade(link).settings(golem))
    settings = settings.changed(options.wanted_settings(config, sets))

    def show() -> None:
        presets = {name: value for name, value in settings.flat().items() if name in PRESETS}
        of_presets, preset = (
            {name for _, values in PRESETS.values() for name in values},
            Settings().changed(presets).flat(),
        )
        for section, keys in settings.model_dump().items():
            print(f"[{section}]")
            for key, value in keys.items():
                # Written out, a preset's own values would defeat a later change of preset.
                implied = f"{section}.{key}" in of_presets and value == preset[f"{section}.{key}"]
                print(f"# {key} is not set" if value is None else f"{'# ' * implied}{key} = {_toml(value)}")
            print()

    session.answer(settings, show)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(part)}" for key, part in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def change_settings(
    session: Session,
    golems: Annotated[list[str] | None, typer.Argument(help="The golems to change.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every living golem.")] = False,
    note: Note = "",
    config: options.Config = None,
    sets: options.Set = None,
) -> None:
    """Change the settings of living golems from their next report on. The change is logged."""
    settings = options.wanted_settings(config, sets)
    if not settings or bool(golems) == everyone:
        raise Refused("name some golems or pass --all, and give a change with --set or --config")
    with session.link() as link:
        clade = Clade(link)
        living = [one.id for one in clade.status().golems if one.death is None]
        # A misspelt name should stop the command before it has changed the others.
        chosen = sorted(golems or living, key=lambda name: name in living)
        changed = [name for name in chosen if clade.change_settings(name, settings, note)]
    session.answer({"changed": changed}, lambda: say(f"Changed the settings of {counted(len(changed), 'golem')}."))
