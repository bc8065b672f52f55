"""What the user is told about a voice note."""

from __future__ import annotations

from typing import Literal

from router.model.messages import Action
from router.model.notices import Notice

SEND, EDIT, DROP, RETRY = "voice_send", "voice_edit", "voice_drop", "voice_retry"
MAX_MINUTES, MAX_MB = 10, 10

Failure = Literal[
    "not_set", "no_key", "refused", "rejected", "away", "bad_reply", "silent", "too_long", "gone"
]


class Transcript(Notice, tag="Transcript"):
    why: Literal["shown", "sent", "dropped"]
    note: int
    text: str

    @property
    def actions(self) -> tuple[Action, ...]:
        verbs = (SEND, EDIT, DROP) if self.why == "shown" else ()
        return tuple(Action(verb, self.note) for verb in verbs)


class NotTranscribed(Notice, tag="NotTranscribed"):
    pings = True

    why: Failure
    note: int
    detail: str = ""
    minutes: int = MAX_MINUTES
    megabytes: int = MAX_MB

    @property
    def actions(self) -> tuple[Action, ...]:
        is_final = self.why in ("silent", "too_long", "gone")
        return () if is_final else (Action(RETRY, self.note),)


class VoiceReply(Notice, tag="VoiceReply"):
    """Why a button or `!voice` did nothing."""

    why: Literal["none", "transcribing", "shown", "failed", "sent", "dropped"]
