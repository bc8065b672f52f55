"""The core's notices that take more than a template."""

from __future__ import annotations

import base64
import re
import shlex
from dataclasses import replace

from bot.render import markdown
from bot.render.catalogue import Catalogue
from bot.render.pages import Control, File, Page, controls, filled, lay_out
from relay.runs import Todo
from router.model import notices
from router.model.messages import Action

LONG_ANSWER = 4000  # characters; a longer one also comes as a file
SHORT_PATCH = 1200  # characters; a longer one comes only as a file
TODOS_SHOWN = 8
_TICKS = {"completed": "✅", "in_progress": "▶️", "failed": "❌"}
_RECOMMENDED = re.compile(r"[(（](recommended|推荐|推薦)[)）]", re.I)


@lay_out.register
def _answer(notice: notices.Answer, say: Catalogue) -> Page:
    files = (File("answer.md", notice.text.encode()),) if len(notice.text) > LONG_ANSWER else ()
    text = markdown.readable_tables(notice.text) if notice.text.strip() else filled(notice, say)
    return Page(text, controls=controls(notice, say), files=files)


@lay_out.register
def _question(notice: notices.QuestionAsked, say: Catalogue) -> Page:
    item, is_alone = notice.clarification, notice.count == 1
    options = (
        say("QuestionAsked.option", n=n, **vars(o) | {"preview": _whole(o.preview)})
        for n, o in enumerate(item.options, 1)
    )
    text = say(
        "QuestionAsked.text",
        lead=markdown.readable_tables(notice.lead),
        place="" if is_alone else f"{notice.index + 1}/{notice.count} ",
        question=item.question,
        options="\n".join(options),
    )
    if notice.answer is not None:
        return Page(text, say("closed.answered", answer=notice.answer) or say("closed.cancelled"))
    action = Action("choose", notice.question, notice.index)
    labels = tuple(option.label for option in item.options)
    picks = [
        Control(label, action, "main" if _RECOMMENDED.search(label) else "plain", choice)
        for choice, label in enumerate(labels)
    ]
    if item.multi_select:
        picks = [Control(say("button.several"), action, options=labels)]
    hint = say("QuestionAsked.one" if is_alone else "QuestionAsked.many")
    return Page(text, hint, (*picks, Control(say("button.other"), action, form=True)))


@lay_out.register
def _approval(notice: notices.ApprovalAsked, say: Catalogue) -> Page:
    asked = notice.approval
    if asked.is_plan:
        plan = markdown.readable_tables(asked.detail) or say("ApprovalAsked.no_plan")
        text = say("ApprovalAsked.plan", plan=plan)
    else:
        rules = " ".join(map(markdown.code, asked.rules))
        text = say(
            "ApprovalAsked.tool",
            tool=asked.tool,
            description=markdown.clip(" ".join(asked.description.split()), 300),
            detail=_whole(asked.detail),
            rules=rules,
        )
    if notice.verdict is None:
        return Page(text, say("ApprovalAsked.hint"), controls(notice, say))
    return Page(text, say(f"closed.{notice.verdict or 'cancelled'}"))


@lay_out.register
def _progress(notice: notices.Progress, say: Catalogue) -> Page:
    if notice.ahead:
        text = say("Progress.behind", ahead=notice.ahead, blocked_by=notice.blocked_by)
        return Page(text, controls=controls(notice, say))
    text = say(
        f"Progress.{notice.state}",
        began=notice.began,
        narration=notice.narration,
        tool=markdown.clip(notice.tool, 120),
        todos=_checklist(notice.todos, say),
        parts=say("Progress.parts", parts=_checklist(notice.parts, say)) if notice.parts else "",
    )
    return Page(text, controls=controls(notice, say))


@lay_out.register
def _summary(notice: notices.Summary, say: Catalogue) -> Page:
    tokens, cost = notice.usage.tokens, notice.usage.cost
    facts = (
        say(f"Summary.{notice.state}"),
        say("Summary.time", seconds=notice.seconds),
        say("Summary.files", files=notice.files),
        say("Summary.tokens", tokens=f"{tokens / 1000:.1f}k" if tokens >= 1000 else tokens),
        say("Summary.cost", cost=f"${max(cost, 0.01):.2f}" if cost else ""),
    )
    return Page(" · ".join(filter(None, facts)))


@lay_out.register
def _receipt(notice: notices.Receipt, say: Catalogue) -> Page:
    branch = say("Receipt.branch" if notice.branch else "Receipt.in_place", **vars(notice))
    return Page(filled(notice, say, branch=branch))


@lay_out.register(notices.Parked)
@lay_out.register(notices.Held)
def _set_aside(notice: notices.Parked | notices.Held, say: Catalogue) -> Page:
    fix = ""
    if isinstance(notice, notices.Held):
        fix = say(f"fix.{notice.fix or 'unknown'}", command=notice.command)
    text = filled(notice, say, found_by=say(f"found_by.{notice.found_by}"), fix=fix)
    return Page(text, controls=controls(notice, say))


@lay_out.register
def _unknown(notice: notices.Unknown, say: Catalogue) -> Page:
    nothing = "no_project" if notice.why == "project" else "no_iteration"
    some = "unnamed" if notice.why == "project" and not notice.name else "nearest"
    intro = say(f"Unknown.{some if notice.nearest else nothing}")
    unsent = say("Unknown.unsent") if notice.rest_unsent else ""
    name = markdown.clip(notice.name, 100)
    return Page(filled(notice, say, name=name, intro=intro), unsent)


@lay_out.register
def _iterations(notice: notices.IterationList, say: Catalogue) -> Page:
    return Page(filled(notice, say, count=len(notice.rows), rows=_rows(notice.rows, say)))


@lay_out.register
def _queue(notice: notices.QueueList, say: Catalogue) -> Page:
    rows = (say("row.queued", n=n, **vars(row)) for n, row in enumerate(notice.rows, 1))
    numbered = (replace(c, label=f"{c.label} {c.action.index}") for c in controls(notice, say))
    return Page(filled(notice, say, rows="\n".join(rows)), controls=tuple(numbered))


@lay_out.register
def _overview(notice: notices.Overview, say: Catalogue) -> Page:
    resume = f"cd {shlex.quote(notice.workdir)} && {notice.claude} --resume {notice.session}"
    text = filled(
        notice,
        say,
        title=notice.name or notice.project,
        route=" / ".join(filter(None, (notice.provider, notice.model))),
        retry_at=notice.retry_at if notice.outage else 0,
        elsewhere=_rows(notice.elsewhere, say),
        hosts="\n".join(say(f"host.{host.state}", name=host.name) for host in notice.hosts),
        terminal=say("row.terminal", command=resume) if notice.session else say("row.no_session"),
    )
    return Page(text)


@lay_out.register
def _switched(notice: notices.Switched, say: Catalogue) -> Page:
    names = " ".join(map(markdown.code, notice.providers)) if notice.providers[1:] else ""
    return Page(filled(notice, say, model=notice.model or say("word.default"), providers=names))


@lay_out.register
def _help(notice: notices.Help, say: Catalogue) -> Page:
    everyday, others = (
        "\n".join(f"{mark} {_usage(name, say)}" for name in names)
        for mark, names in (("-", notice.everyday), ("-#", notice.others))
    )
    return Page(filled(notice, say, everyday=everyday, others=others))


@lay_out.register
def _misused(notice: notices.Misused, say: Catalogue) -> Page:
    return Page(filled(notice, say, usage=_usage(notice.command, say)))


@lay_out.register
def _changes(notice: notices.Changes, say: Catalogue) -> Page:
    stat = markdown.block(_ends(notice.stat.splitlines()))
    if len(notice.patch) <= SHORT_PATCH:
        return Page(f"{stat}\n{markdown.block(notice.patch, 'diff')}")
    cut = say("row.files_cut", count=notice.files_cut)
    return Page(stat, cut, files=(File("changes.diff", f"{notice.patch}\n".encode()),))


@lay_out.register
def _file(notice: notices.FileSent, say: Catalogue) -> Page:
    return Page(filled(notice, say), files=(File(notice.name, base64.b64decode(notice.base64)),))


def _checklist(items: tuple[Todo, ...], say: Catalogue) -> str:
    """Of a long one, the stretch that is being worked on."""
    rows = [say("Progress.todo", tick=_TICKS.get(i.state, "⬜"), text=i.text) for i in items]
    if len(rows) <= TODOS_SHOWN:
        return "\n".join(rows)
    done = sum(item.state == "completed" for item in items)
    first = max(0, min(done - 1, len(rows) - TODOS_SHOWN))
    tally = say("Progress.tally", tally=f"{done}/{len(rows)}")
    return "\n".join([*rows[first : first + TODOS_SHOWN], tally])


def _usage(command: str, say: Catalogue) -> str:
    return f"{markdown.code(say(f'command.{command}.form'))} {say(f'command.{command}.does')}"


def _rows(rows: tuple[notices.Listed, ...], say: Catalogue) -> str:
    return "\n".join(say("row.iteration", **vars(row)) for row in rows)


def _whole(text: str) -> str:
    return text and markdown.block(text)


def _ends(lines: list[str]) -> str:
    return "\n".join(lines if len(lines) <= 25 else [*lines[:23], " …", lines[-1]])
