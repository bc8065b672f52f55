"""Says why a probe failed and how to fix it, for `init` and `doctor`."""

from __future__ import annotations

from bot.render.catalogue import Catalogue
from relay.runs import CannotRun, OutageKind, ProviderDown


def explain(translate: Catalogue, fault: CannotRun | ProviderDown) -> tuple[str, str]:
    """The cause and the fix, each on one line."""
    key: str
    if isinstance(fault, CannotRun):
        key = "refused" if fault.cause in ("workspace", "setup") else fault.cause
        why = fault.detail
    else:
        key = "health" if fault.found_by == "health" else fault.kind
        why = fault.message
    cause, _, fix = translate(f"doctor.fault.{key}", why=why.replace("\n", " ")).partition("\n")
    if key == OutageKind.ACCOUNT and isinstance(fault, ProviderDown):
        # The chat's advice for a model is about `!model`, which a terminal does not have.
        name = "doctor.fault.model" if fault.fix == "model" else f"fix.{fault.fix or 'unknown'}"
        if fault.fix == "key":  # its words say when the command applies
            return cause, translate(name, command=fault.command).replace("\n", " ")
        fix = translate(name, command="")
    if fault.command:
        fix += " " + translate("doctor.fault.command", command=fault.command)
    return cause, fix
