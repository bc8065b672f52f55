"""Reads why a turn failed from Claude Code's messages."""

from __future__ import annotations

from relay.agents.api_errors import classify
from relay.agents.claude.sandbox.calls import start_failure
from relay.agents.claude.wire import Json
from relay.runs import Failed, OutageKind, Outcome, ProviderDown, SessionLost

LONGEST_RETRY_MS = 2500


class Failures:
    """What one turn has reported about errors so far."""

    def __init__(self) -> None:
        self._api_error: Json = {}
        self._resets_at: float | None = None

    def read(self, message: Json) -> Outcome | None:
        """Record a retry, rate limit or API error. Return an outcome if the turn must end now."""
        match message:
            case {"subtype": "api_retry", "retry_delay_ms": delay} if delay > LONGEST_RETRY_MS:
                # The event has no error message; the next probe gets one.
                why = f"HTTP {message.get('error_status')}, retry in {delay / 1000:.0f} s"
                return ProviderDown(OutageKind.BUSY, why, is_explained=False)
            case {"rate_limit_info": {"status": "rejected"} as info}:
                self._resets_at = info.get("resetsAt")
            case {"is_api_error_message": True}:
                self._api_error = message
        return None

    def outcome(self, result: Json) -> Outcome:
        """Return the outcome for a result that has `is_error` set."""
        text = str(result.get("result") or "\n".join(result.get("errors") or []))
        if "No conversation found" in text:
            return SessionLost(text)
        if fault := start_failure(text):
            return fault
        error, status = self._api_error, result.get("api_error_status")
        is_too_long = result.get("terminal_reason") == "prompt_too_long"
        if not (error or is_too_long) or error.get("error") == "max_output_tokens":
            return Failed("error", text or str(result.get("subtype")))
        if result.get("stop_reason") == "refusal":  # the CLI leaves it out of later requests
            return Failed("error", text)
        codes = [
            error.get("api_error"),
            result.get("terminal_reason"),
            error.get("error"),
            error.get("api_error_type"),
        ]
        if status is None and error.get("error") == "authentication_failed":
            codes.append("no_credential")  # it sent nothing, because it has no login that works
        if status is None and error.get("error") == "invalid_request":
            status = 400
        detail = (error.get("api_error_params") or {}).get("server_message") or text
        return classify(status, detail, self._resets_at, [str(code) for code in codes if code])
