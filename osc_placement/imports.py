"""Late imports: putting one off, and what to say when its package is missing."""

import importlib.util
import sys
import threading
from typing import Any

_PACKAGES = {
    "jinja2": "Jinja2",
    "markupsafe": "MarkupSafe",
    "oslo_config": "oslo.config",
    "openstack": "openstacksdk",
    "yaml": "PyYAML",
}
_VERSION_MODULES = {"charset_normalizer": "charset_normalizer.version"}
_LOADING = threading.RLock()


def missing_package(error: ModuleNotFoundError) -> str:
    """One line that names the package to install."""
    module = (error.name or "").partition(".")[0]
    if module == "sqlalchemy":
        return "Reading Nova's database needs the extra 'database': pip install SQLAlchemy PyMySQL"
    package = _PACKAGES.get(module) or module.replace("_", "-")
    return f"This needs the Python package {package}, which is missing: pip install {package}"


def postpone(*names: str) -> None:
    """Let each module be imported now, but run its code when one of its names is first used.

    This changes ``sys.modules``, so it is for the ``placement`` program alone.
    importlib's LazyLoader would not do: any further ``import`` statement makes it load.
    """
    for name in names:
        if name not in sys.modules:
            _postpone(name)


def _postpone(name: str) -> None:
    spec = importlib.util.find_spec(name)
    if spec is None or spec.loader is None:
        return
    # Importers only ever hold the stand-in, so no other thread can see a half-run module.
    stand_in, real = (importlib.util.module_from_spec(spec) for _ in range(2))
    pending = [spec.loader]

    def look_up(attribute: str) -> Any:
        # requests checks its helpers' versions as it is imported, and that needs none of the rest.
        if attribute == "__version__" and name in _VERSION_MODULES:
            return importlib.import_module(_VERSION_MODULES[name]).__version__
        # The import system asks for these, and imports a submodule when told it is not there.
        if attribute == "__path__" or (
            spec.submodule_search_locations and importlib.util.find_spec(f"{name}.{attribute}")
        ):
            raise AttributeError(attribute)
        with _LOADING:
            if pending:
                pending.pop().exec_module(real)
            return getattr(real, attribute)

    vars(stand_in)["__getattr__"] = look_up
    sys.modules[name] = stand_in
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, stand_in)
