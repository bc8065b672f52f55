"""Reads how full the context is, and how much of the plan is used, from Claude Code's messages."""

from __future__ import annotations

from dataclasses import replace

from relay.agents.claude.wire import Json
from relay.runs import Gauges

_IN_CONTEXT = (
    "input_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "output_tokens",
)


class GaugeReader:
    """Lasts as long as the process, which reports the plan's use only when it changes."""

    def __init__(self) -> None:
        self.latest = Gauges()
        self._model, self._tokens = "", 0  # of the main agent's last reply

    def read(self, message: Json) -> None:
        match message:
            case {"rate_limit_info": {"unifiedWindows": dict(windows)}}:
                five_hour, seven_day = (
                    (windows.get(name) or {}).get("utilization")
                    for name in ("five_hour", "seven_day")
                )
                self.latest = replace(self.latest, five_hour=five_hour, seven_day=seven_day)
            case {"type": "assistant", "message": {"model": model, "usage": dict(usage)}}:
                if not message.get("parent_tool_use_id"):
                    self._model = model
                    self._tokens = sum(usage.get(kind) or 0 for kind in _IN_CONTEXT)
            case {"subtype": "compact_boundary"}:
                self._tokens = 0
            case {"type": "result", "modelUsage": dict(models)}:
                self.latest = replace(self.latest, context=self._context(models))

    def _context(self, models: Json) -> float | None:
        # The keys are the names that were asked for, which a reply need not repeat: `opus[1m]`.
        named = [used for name, used in models.items() if name.startswith(self._model)]
        windows = {used.get("contextWindow") for used in named or models.values()}
        window = windows.pop() if len(windows) == 1 else None
        return min(1, self._tokens / window) if window and self._tokens else None
