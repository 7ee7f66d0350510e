"""Puts off modules that a library imports and the ``placement`` program almost never uses."""

import importlib.util
import sys
import threading
from typing import Any

_LOADING = threading.RLock()


def postpone(*names: str) -> None:
    """Let each module be imported now, but run its code when one of its names is first used.

    importlib's LazyLoader would not do: any further ``import`` statement makes it load.
    """
    for name in names:
        if name not in sys.modules:
            _postpone(name)


def _postpone(name: str) -> None:
    spec = importlib.util.find_spec(name)
    if spec is None or spec.loader is None:
        return
    module, loader = importlib.util.module_from_spec(spec), spec.loader
    namespace = vars(module)

    def load(attribute: str) -> Any:
        # The import system asks for these, and imports a submodule when told it is not there.
        if attribute == "__path__" or (
            "__path__" in namespace and importlib.util.find_spec(f"{name}.{attribute}")
        ):
            raise AttributeError(attribute)
        with _LOADING:
            if namespace.get("__getattr__") is load:
                del namespace["__getattr__"]
                loader.exec_module(module)
        return getattr(module, attribute)

    namespace["__getattr__"] = load
    sys.modules[name] = module
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)
