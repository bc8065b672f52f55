"""Registers `!undo` and `!redo` with the router."""

from __future__ import annotations

from router.api import Feature
from router.features.undo import commands, restoring

UNDO = Feature(
    commands=commands.COMMANDS,
    buttons=commands.BUTTONS,
    workers=(restoring.serve,),
    before_run=restoring.finish,
    after_restore=restoring.cancel_all,
)
