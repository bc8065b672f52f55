"""Turns any notice into a message for a surface to show, with secrets masked."""

from __future__ import annotations

from dataclasses import dataclass, replace

from bot.render import (  # noqa: F401  (they register their layouts)
    agenda,
    approvals,
    branching,
    changes,
    configuration,
    help,
    layouts,
    ready,
    recovery,
    starting,
    voice,
)
from bot.render.catalogue import Catalogue
from bot.render.features import (  # noqa: F401  (so do these)
    delivery,
    git_guard,
    jobs,
    memory,
    observe,
    proposals,
    push,
    rules,
    schedules,
    spec,
    undo,
    upstream,
)
from bot.render.messages import RenderedMessage, lay_out
from relay.masking import Mask
from router.api import FileSent, Notice


@dataclass(frozen=True)
class Renderer:
    """Call it with a notice to get a `RenderedMessage` in which every secret is masked."""

    translate: Catalogue
    mask: Mask

    def __call__(self, notice: Notice) -> RenderedMessage:
        # Masked before any escaping or splitting could disguise a secret.
        if isinstance(notice, FileSent):  # its content is masked below, once it is decoded
            notice = replace(notice, name=self.mask(notice.name), caption=self.mask(notice.caption))
        else:
            notice = self.mask(notice)
        rendered = lay_out(notice, self.translate)
        return replace(rendered, files=self.mask(rendered.files))
