"""The types behind the `hardshim` fixture. Only the module `plugin` needs pytest."""

from .command import Hardshim
from .process import HardshimError, Result
from .window import Window

__all__ = ["Hardshim", "HardshimError", "Result", "Window"]
