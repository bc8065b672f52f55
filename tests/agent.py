"""A scripted model for the real `claude`: what it does in answer to what the user says."""

from relay.agents.claude.cli import CONTINUE_PROMPT
from relay.agents.claude.wire import SERVER, UPDATE_TAG
from tests.rig import tool_use

_NOT_THE_USERS = (
    "<system-reminder>",
    "[Request interrupted",
    "Continue from where you left",
    "Tool loaded.",
)


def ask(*questions):
    """A question call. Each question is made by `question`, or is just its text."""
    items = [question(q) if isinstance(q, str) else q for q in questions]
    return tool_use("AskUserQuestion", questions=items)


def question(text, labels=("Redis（推荐）", "SQLite"), multi=False):
    options = [{"label": label, "description": f"what {label} leads to"} for label in labels]
    return {"question": text, "header": "Choice", "options": options, "multiSelect": multi}


def bash(command):
    return tool_use("Bash", command=command)


def ours(name, **arguments):
    return tool_use(f"mcp__{SERVER}__{name}", **arguments)


def said(request):
    """The text blocks of this turn that came through the router."""
    return [text for text in request.texts if not text.startswith(_NOT_THE_USERS)]


class Agent:
    """A responder. It echoes whatever it has no script for, and passes every probe."""

    def __init__(self):
        self.scripts = {}
        self.outage = None  # an HttpError that every request gets
        self.turns = []  # the requests of real runs, without probes and side requests
        self.probes = []

    def on(self, start, *steps):
        """For a message that begins with `start`: tool calls in order, then the last step.

        A step is anything that a responder may return, or a responder itself.
        """
        self.scripts[start] = steps

    def __call__(self, request):
        is_probe = not request.tools and request.texts[-1:] == ["ping"]
        (self.probes if is_probe else self.turns if request.tools else []).append(request)
        if self.outage or not request.tools:
            return self.outage or "ok"
        text, calls_made = _position(request)
        for start, steps in reversed(self.scripts.items()):
            if text.startswith(start):
                step = steps[min(calls_made, len(steps) - 1)]
                return step(request) if callable(step) else _with_new_id(step)
        return f"echo: {text[:200]}"

    def heard(self, start):
        """The first request whose turn carries a block that begins with `start`."""
        return next(r for r in self.turns if any(t.startswith(start) for t in said(r)))


def _position(request):
    """The user's latest words, and how many rounds of tool calls have followed them."""
    calls = 0
    for message in reversed(request.body["messages"]):
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if message["role"] == "assistant":
            calls += any(block["type"] == "tool_use" for block in blocks)
        elif message["role"] == "user":
            for text in (block["text"] for block in blocks if block["type"] == "text"):
                if not text.startswith((*_NOT_THE_USERS, CONTINUE_PROMPT, f"<{UPDATE_TAG}")):
                    return text, calls
    return "", calls


def _with_new_id(step):
    is_call = isinstance(step, dict) and step["type"] == "tool_use"
    return tool_use(step["name"], **step["input"]) if is_call else step
