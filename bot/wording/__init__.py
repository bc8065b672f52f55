"""Every word that a user reads, in each language, and how a notice is laid out with them."""

from bot.wording import layouts  # noqa: F401  (it registers them)
