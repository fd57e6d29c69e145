"""Index code objects once; answer address, line and symbol lookups from one SQLite file.

    cidx.build(["libfoo.so"], db="cidx.db")
    with cidx.open("cidx.db") as index:
        print(index.where(0x1234))

The exported names are imported on first use, so that a command loads only the modules that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "1.0.0"

if TYPE_CHECKING:
    from cidx.api.exports import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        if name.startswith("_") and name != "__all__":
            raise AttributeError(f"module 'cidx' has no attribute '{name}'")
        return getattr(import_module("cidx.api.exports"), name)
