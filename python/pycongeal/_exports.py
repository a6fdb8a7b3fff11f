"""Public names whose modules are imported at first use (PEP 562), so that start-up is quick."""

import sys
from importlib import import_module


def export(package: str, modules: dict[str, list[str]], subpackages: tuple[str, ...] = ()) -> None:
    """Give `package` the names that each of its `modules` holds, and its `subpackages`."""
    space = vars(sys.modules[package])
    homes = {name: module for module, names in modules.items() for name in names}

    def get(name: str) -> object:
        if name in subpackages:
            return import_module(f"{package}.{name}")
        if name in homes:
            return space.setdefault(name, getattr(import_module(f"{package}.{homes[name]}"), name))
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    public = sorted([*homes, *subpackages])
    space.update(__all__=public, __getattr__=get, __dir__=lambda: sorted({*space, *public}))
