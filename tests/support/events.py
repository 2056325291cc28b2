"""Reading event lines back."""

from pytest_hardshim.events import events, parse

__all__ = ["events", "parse"]
