"""The wording of a question to Hindsight, and the cleaning of its answer."""

from __future__ import annotations

import re

from router.api import AppContext
from router.features.memory import backend
from router.features.memory.embedded import cited
from router.features.memory.store import Inquiry

RETRY_PROMPT = (
    "Your last answer rested on no memory, or had the wrong form. Use recall, then answer."
)
_IDS = r"""["'*`]*(?:memory|observation|mental_model)_ids["'*`]*\s*[:=]\s*\[[^\]]*\]?"""
_ID_TAIL = re.compile(rf"(?:[,{{]?\s{{0,9}}{_IDS})+[\s`}}]*\Z")
_NOTHING = re.compile(
    r"(I (don't|do not) have( any| enough)?|(There is )?no) information|No answer provided", re.I
)


def query(app: AppContext, inquiry: Inquiry, *more: str) -> str:
    language = "" if inquiry.question else f"The user's language is {app.settings.language}."
    parts = (inquiry.question, backend.TASKS[inquiry.template], language, *more)
    return "\n".join(filter(None, parts))


def cleaned(answer: str) -> str:
    """The answer without leaked ids, or empty if it only says that nothing is known."""
    text = _ID_TAIL.sub("", answer).strip()
    return "" if _NOTHING.match(text) and not cited(text) else text
