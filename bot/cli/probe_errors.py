"""Says why a probe of Claude Code or a provider failed, and how to fix it."""

from __future__ import annotations

from bot.render.catalogue import Catalogue
from relay.runs import CannotRun, OutageKind, ProviderDown


def explain(translate: Catalogue, failure: CannotRun | ProviderDown) -> tuple[str, str]:
    """The cause and the fix, each on one line."""
    key: str
    if isinstance(failure, CannotRun):
        key = "refused" if failure.cause in ("workspace", "setup") else failure.cause
        why = failure.detail
    else:
        key = "health" if failure.found_by == "health" else failure.kind
        why = failure.message
    cause, _, fix = translate(f"doctor.fault.{key}", why=why.replace("\n", " ")).partition("\n")
    if key == OutageKind.ACCOUNT and isinstance(failure, ProviderDown):
        # The chat's advice for a model is about `!model`, which a terminal does not have.
        name = "doctor.fault.model" if failure.fix == "model" else f"fix.{failure.fix or 'unknown'}"
        if failure.fix == "key":  # its template says when the command applies
            return cause, translate(name, command=failure.command).replace("\n", " ")
        fix = translate(name, command="")
    if failure.command:
        fix += " " + translate("doctor.fault.command", command=failure.command)
    return cause, fix
