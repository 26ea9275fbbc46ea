"""Trains PyTorch models through tinyc, and runs the libraries that it makes."""

from typing import TYPE_CHECKING, Any

from tinyc.errors import CompileError, Error, SessionError
from tinyc.handle import Record
from tinyc.session import Session, load

if TYPE_CHECKING:
    from tinyc.trainer import History, Trainer, compile  # noqa: A004

__all__ = [
    "CompileError",
    "Error",
    "History",
    "Record",
    "Session",
    "SessionError",
    "Trainer",
    "compile",
    "load",
]


def __getattr__(name: str) -> Any:
    """Imports PyTorch only for those who use it."""
    if name not in __all__:
        raise AttributeError(f"module 'tinyc' has no attribute {name!r}")
    from tinyc import trainer

    return getattr(trainer, name)
