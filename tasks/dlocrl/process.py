"""Settings that make a process of our own start and run faster. A caller's process is left as it is."""

import atexit
import ctypes
import gc
import os
import platform
import sys
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def tune() -> None:
    # Imports and JSON make millions of objects and few cycles, so collecting often, or at exit, is wasted.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if platform.libc_ver()[0] == "glibc":
        # Each batch would hand its memory back to the system, and the next pay to have it zeroed.
        for option, megabytes in ((_M_TOP_PAD, 64), (_M_TRIM_THRESHOLD, 256), (_M_MMAP_THRESHOLD, 32)):
            ctypes.CDLL(None).mallopt(option, megabytes << 20)
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def do_without(package: str) -> None:
    """For a package that a library imports only if it is installed."""

    def find_spec(name: str, *_: object) -> None:
        if name == package:
            raise ModuleNotFoundError(name=name)

    sys.meta_path.insert(0, SimpleNamespace(find_spec=find_spec))


def defer(*modules: str) -> None:
    """Import these only when something of theirs is used."""
    for name in modules:
        module, (parent, _, child) = sys.modules.setdefault(name, _Deferred(name)), name.rpartition(".")
        if parent:
            setattr(import_module(parent), child, module)


class _Deferred(ModuleType):
    """`importlib.util.LazyLoader` will not do, as an `import` statement is enough to wake it."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__path__":
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)
