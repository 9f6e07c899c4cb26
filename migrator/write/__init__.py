"""Applies the changes of a run together, or not at all."""

from migrator.write.transaction import write_changes

__all__ = ["write_changes"]
