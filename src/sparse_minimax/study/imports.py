"""Classes and estimators are named in the config by import path."""

from importlib import import_module
from typing import Any


def load(path: str) -> Any:
    """The object that `package.module.Name` refers to."""
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)
