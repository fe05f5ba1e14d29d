"""What the fork server loads once, so that no fleet has to: the services, and the schemas of their messages."""

import gc
import pkgutil
from importlib import import_module

from bardo_contracts.base import Model

_PACKAGES = ("bardo", "bardo_runtime", "bardo_contracts", "bardo_intake", "bardo_fitness", "bardo_senescence")
_PACKAGES += ("bardo_succession", "bardo_curator", "bardo_thanatopsis", "bardo_library", "bardo_rules", "bardo_daimon")
_PACKAGES += ("bardo_dreams",)


def _build(model):
    model.model_rebuild(raise_errors=False)
    for subclass in model.__subclasses__():
        _build(subclass)


gc.disable()
for name in ("bardo_cli.main", "tests.support.forking", *_PACKAGES):
    for module in pkgutil.walk_packages(getattr(import_module(name), "__path__", []), f"{name}."):
        import_module(module.name)
_build(Model)
gc.freeze()
gc.enable()
