"""Every word that a user reads, in each language, and how a notice is laid out with them."""

from bot.render import (  # noqa: F401  (they register their layouts)
    delivery,
    layouts,
    memory,
    observe,
    proposals,
    recovery,
    rules,
    schedules,
)
