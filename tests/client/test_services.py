import subprocess
import sys

from bardo.place import Place
from bardo.services import CORE, SERVICES
from bardo_contracts.base import Event, Message, own_messages


def test_the_table_says_of_each_service_what_the_service_itself_declares(home):
    built = Place.of(home, None, None, None).services(*CORE)
    declared = {service.name: (service.partitioned, set(service.sources())) for service in built}
    assert declared == {name: (SERVICES[name].partitioned, set(SERVICES[name].follows)) for name in CORE}


def test_building_one_service_imports_no_other(home):
    code = "import sys; from bardo.place import Place; Place.of(sys.argv[1], None, None, None).services('curator')"
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; print(*sys.modules)", home], text=True).split()
    assert [name for name, listed in SERVICES.items() if listed.module in loaded] == ["curator"]


def test_no_event_subclasses_another():
    events = [model for model in own_messages() if issubclass(model, Event)]
    parents = [base for model in events for base in model.__mro__[1:] if issubclass(base, Message)]
    assert len(events) > 50
    assert [base for base in parents if "TYPE" in vars(base)] == []


def test_the_command_line_knows_every_core_event_without_building_a_service():
    code = "import bardo_cli.contents; from bardo_contracts.base import CATALOGUE; print(*CATALOGUE)"
    known = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    events = [model for model in own_messages() if issubclass(model, Event) and model.owner() in CORE]
    assert [model.TYPE for model in events if model.TYPE not in known] == [], "import their module in the client"
