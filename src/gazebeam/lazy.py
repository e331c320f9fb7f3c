"""Libraries that are slow to import or large in memory, and that many runs never use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["h5py", "pl"]


class _OnFirstUse:
    """Stands for a module, and imports it when one of its names is first asked for."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # tools that inspect objects ask for such names
            raise AttributeError(name)
        return getattr(import_module(self._name), name)


if TYPE_CHECKING:
    import h5py
    import polars as pl
else:
    h5py = _OnFirstUse("h5py")
    pl = _OnFirstUse("polars")
