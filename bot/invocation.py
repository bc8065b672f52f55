"""How the user starts this program. Under `make`, it is in an environment that is not on PATH."""

from __future__ import annotations

import re
import shlex
import shutil
import sys
from pathlib import Path

NAME = "hermes-router"


def command() -> str:
    """`hermes-router` if that is on PATH, or else the full path that started this process."""
    started = Path(sys.argv[0]).absolute()
    return NAME if shutil.which(NAME) or started.name != NAME else shlex.quote(str(started))


def runnable(advice: str) -> str:
    """Replace `hermes-router` in advice with `command()`, except for a worker, which is remote."""
    return re.sub(rf"(?:(?<=`)|(?<=\n  )){NAME}(?= (?!worker))", lambda _: command(), advice)
