"""Layouts for the core's notices that need more than a template."""

from __future__ import annotations

import base64
import re
import shlex
from dataclasses import replace

from bot.render import markdown
from bot.render.catalogue import Catalogue
from bot.render.messages import (
    Control,
    File,
    RenderedMessage,
    button,
    controls,
    filled,
    lay_out,
    menu,
)
from relay.runs import Todo
from router.api import Action, notices

LONG_ANSWER = 4000  # characters; a longer one also comes as a file
TODOS_SHOWN = 8
_TODO_ICONS = {"completed": "✅", "in_progress": "▶️", "failed": "❌"}
_RECOMMENDED = re.compile(r"[(（](recommended|推荐|推薦)[)）]", re.I)


@lay_out.register
def _answer(notice: notices.Answer, translate: Catalogue) -> RenderedMessage:
    files = (File("answer.md", notice.text.encode()),) if len(notice.text) > LONG_ANSWER else ()
    text = (
        markdown.readable_tables(notice.text) if notice.text.strip() else filled(notice, translate)
    )
    return RenderedMessage(text, controls=_answer_controls(notice, translate), files=files)


@lay_out.register
def _answered_above(notice: notices.AnsweredAbove, translate: Catalogue) -> RenderedMessage:
    return RenderedMessage(filled(notice, translate), controls=_answer_controls(notice, translate))


def _answer_controls(
    notice: notices.Answer | notices.AnsweredAbove, translate: Catalogue
) -> tuple[Control, ...]:
    if notice.result is None:
        return controls(notice, translate)
    more = [button(action, translate) for action in notice.result.menu]
    return (*controls(notice, translate), menu(translate("button.result_more"), more))


@lay_out.register
def _question(notice: notices.QuestionAsked, translate: Catalogue) -> RenderedMessage:
    item, is_alone = notice.clarification, notice.count == 1
    options = (
        translate(
            "QuestionAsked.option", n=n, **vars(o) | {"preview": _block_unless_empty(o.preview)}
        )
        for n, o in enumerate(item.options, 1)
    )
    text = translate(
        "QuestionAsked.text",
        lead=markdown.readable_tables(notice.lead),
        place="" if is_alone else f"{notice.index + 1}/{notice.count} ",
        question=item.question,
        options="\n".join(options),
    )
    if notice.answer is not None:
        answered = translate("closed.answered", answer=notice.answer)
        return RenderedMessage(text, answered or translate("closed.cancelled"))
    action = Action("choose", notice.question, notice.index)
    labels = tuple(option.label for option in item.options)
    buttons = [
        Control(label, action, "main" if _RECOMMENDED.search(label) else "plain", choice)
        for choice, label in enumerate(labels)
    ]
    if item.multi_select:
        buttons = [Control(translate("button.several"), action, options=labels)]
    hint = translate("QuestionAsked.one" if is_alone else "QuestionAsked.many")
    return RenderedMessage(
        text, hint, (*buttons, Control(translate("button.other"), action, form=True))
    )


@lay_out.register
def _progress(notice: notices.Progress, translate: Catalogue) -> RenderedMessage:
    if notice.ahead:
        text = translate("Progress.behind", ahead=notice.ahead, blocked_by=notice.blocked_by)
        return RenderedMessage(text, controls=controls(notice, translate))
    text = translate(
        f"Progress.{notice.state}",
        began=notice.began,
        narration=notice.narration,
        setup=markdown.clip(notice.setup, 120),
        tool=markdown.clip(notice.tool, 120),
        todos=_checklist(notice.todos, translate),
        parts=translate("Progress.parts", parts=_checklist(notice.parts, translate))
        if notice.parts
        else "",
    )
    return RenderedMessage(text, controls=controls(notice, translate))


@lay_out.register
def _summary(notice: notices.Summary, translate: Catalogue) -> RenderedMessage:
    tokens, cost = notice.usage.tokens, notice.usage.cost
    facts = (
        translate(f"Summary.{notice.state}"),
        translate("Summary.time", seconds=notice.seconds),
        translate("Summary.files", files=notice.files),
        translate("Summary.tokens", tokens=f"{tokens / 1000:.1f}k" if tokens >= 1000 else tokens),
        translate("Summary.cost", cost=f"${max(cost, 0.01):.2f}" if cost else ""),
    )
    gauges = (
        translate(f"Summary.{name}", share=f"{share:.0%}")
        for name, share in vars(notice.usage.gauges).items()
        if share is not None
    )
    return RenderedMessage(
        " · ".join(filter(None, facts)), translate("Summary.gauges", gauges=" · ".join(gauges))
    )


@lay_out.register
def _receipt(notice: notices.BindingReceipt, translate: Catalogue) -> RenderedMessage:
    branch = translate("Receipt.branch" if notice.branch else "Receipt.in_place", **vars(notice))
    return RenderedMessage(filled(notice, translate, branch=branch))


@lay_out.register
def _parked(notice: notices.Parked, translate: Catalogue) -> RenderedMessage:
    if notice.is_brief:
        text = translate("Parked.brief", provider=notice.provider)
    else:
        text = filled(notice, translate, found_by=translate(f"found_by.{notice.found_by}"))
    next_try = translate("Parked.next_try", retry_at=notice.retry_at) or translate("Parked.over")
    return RenderedMessage(text, next_try, controls(notice, translate))


@lay_out.register
def _held(notice: notices.Held, translate: Catalogue) -> RenderedMessage:
    fix = translate(f"fix.{notice.fix or 'unknown'}", command=notice.command)
    text = filled(notice, translate, found_by=translate(f"found_by.{notice.found_by}"), fix=fix)
    return RenderedMessage(text, controls=controls(notice, translate))


@lay_out.register
def _unknown(notice: notices.Unknown, translate: Catalogue) -> RenderedMessage:
    nothing = "no_project" if notice.why == "project" else "no_iteration"
    some = "unnamed" if notice.why == "project" and not notice.name else "nearest"
    intro = translate(f"Unknown.{some if notice.nearest else nothing}")
    unsent = translate("Unknown.unsent") if notice.rest_unsent else ""
    name = markdown.clip(notice.name, 100)
    buttons = tuple(
        replace(c, label=notice.nearest[c.action.index]) if c.action.verb == "bind_existing" else c
        for c in controls(notice, translate)
    )
    return RenderedMessage(filled(notice, translate, name=name, intro=intro), unsent, buttons)


@lay_out.register
def _iterations(notice: notices.IterationList, translate: Catalogue) -> RenderedMessage:
    text = filled(notice, translate, count=len(notice.rows), rows=_rows(notice.rows, translate))
    pairs = zip(notice.offered, notice.actions, strict=True)
    items = [Control(one.name, action) for one, action in pairs]
    label = translate("button.resume")
    return RenderedMessage(text, controls=(menu(label, items),) if items else ())


@lay_out.register
def _queue(notice: notices.QueueList, translate: Catalogue) -> RenderedMessage:
    rows = (translate("row.queued", n=n, **vars(row)) for n, row in enumerate(notice.rows, 1))
    numbered = (
        replace(c, label=f"{c.label} {c.action.index}") for c in controls(notice, translate)
    )
    return RenderedMessage(
        filled(notice, translate, rows="\n".join(rows)), controls=tuple(numbered)
    )


@lay_out.register
def _overview(notice: notices.Overview, translate: Catalogue) -> RenderedMessage:
    resume = f"cd {shlex.quote(notice.workdir)} && {notice.claude} --resume {notice.session}"
    text = filled(
        notice,
        translate,
        title=notice.name or notice.project,
        route=" / ".join(filter(None, (notice.provider, notice.model))),
        retry_at=notice.retry_at if notice.outage else 0,
        waits="\n".join(translate("row.wait", kind=kind) for kind in notice.waits),
        elsewhere=_rows(notice.elsewhere, translate),
        hosts="\n".join(translate(f"host.{host.state}", name=host.name) for host in notice.hosts),
        terminal=translate("row.terminal", command=resume)
        if notice.session
        else translate("row.no_session"),
    )
    return RenderedMessage(text)


@lay_out.register
def _switched(notice: notices.Switched, translate: Catalogue) -> RenderedMessage:
    names = " ".join(map(markdown.code, notice.providers)) if len(notice.providers) > 1 else ""
    return RenderedMessage(
        filled(notice, translate, model=notice.model or translate("word.default"), providers=names)
    )


@lay_out.register
def _file(notice: notices.FileSent, translate: Catalogue) -> RenderedMessage:
    return RenderedMessage(
        filled(notice, translate), files=(File(notice.name, base64.b64decode(notice.base64)),)
    )


def _checklist(items: tuple[Todo, ...], translate: Catalogue) -> str:
    """The items with their icons. A long list shows only those around the current one."""
    rows = [
        translate("Progress.todo", tick=_TODO_ICONS.get(i.state, "⬜"), text=i.text) for i in items
    ]
    if len(rows) <= TODOS_SHOWN:
        return "\n".join(rows)
    done = sum(item.state == "completed" for item in items)
    first = max(0, min(done - 1, len(rows) - TODOS_SHOWN))
    tally = translate("Progress.tally", tally=f"{done}/{len(rows)}")
    return "\n".join([*rows[first : first + TODOS_SHOWN], tally])


def _rows(rows: tuple[notices.IterationRow, ...], translate: Catalogue) -> str:
    return "\n".join(translate("row.iteration", **vars(row)) for row in rows)


def _block_unless_empty(text: str) -> str:
    return text and markdown.block(text)
