from pathlib import Path

from migrator.model.results import Blocker, Finding, Outcome, Place, Severity


def at(name, line, column, end_column, end_line=None, cell=None):
    return Place(Path.cwd() / name, cell, line, column, end_line or line, end_column)


def call(place, blocked_at=None, reason="`seed` has no equivalent.", message="A Chat call."):
    blockers = (Blocker(blocked_at, "RM102", reason, "Pass --drop seed."),) if blocked_at else ()
    outcome = Outcome.HELD if blockers else Outcome.NATIVE
    return Finding(place, "RM101", "chat-call", Severity.ERROR, message, outcome, "Moves it.", blockers, is_call=True)


def risk(place):
    return Finding(place, "RM301", "risk", Severity.WARNING, "A risk.", Outcome.HELD, "Test the type.")
