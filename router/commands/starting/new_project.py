"""The `new project` command, which makes or clones a repository and binds the channel to it."""

from __future__ import annotations

from dataclasses import replace

from relay.starting.results import NewProject
from router.commands import bind
from router.commands.starting import cards, parsing
from router.commands.starting.notices import (
    NewProjectAsked,
    NewProjectNews,
    NewProjectRefused,
    ProjectExists,
)
from router.commands.starting.parsing import ProjectRequest
from router.model import grammar
from router.model.messages import Press
from router.model.notices import Misused, Notice, SimpleReply, Unknown
from router.runtime.command import Command, MessageContext, is_users_own
from router.runtime.command_buttons import run_command
from router.runtime.context import AppContext
from router.runtime.feature import Button


async def _is_meant(ctx: MessageContext) -> bool:
    """Whether it may be the command. `新建项目文档，写清楚部署步骤` is surely a request."""
    if parsing.holds_secret(ctx.argument, ctx.app.mask):
        return True  # it was stored without its argument
    if not await is_users_own(ctx):
        return False
    if not (ctx.binding or ctx.found_lane):
        return True  # an unbound channel takes no requests
    request = parsing.parse(ctx.argument)
    if request and request.is_confirmed:
        return True
    if ctx.message.in_thread or "\n" in ctx.argument.strip():
        return False
    if request is None:
        return grammar.is_blank(ctx.argument)
    is_set_apart = ctx.argument[:1].isspace() or request.name.isascii()
    return is_set_apart or parsing.is_safe_name(request.name)


async def _on_command(ctx: MessageContext) -> None:
    request = parsing.parse(ctx.argument)
    if parsing.holds_secret(ctx.argument, ctx.app.mask):
        await ctx.reply(NewProjectRefused("credential"))
    elif request is None:
        await ctx.reply(Misused("new_project"))
    elif request.url and not parsing.is_safe_url(request.url):
        await ctx.reply(NewProjectRefused("bad_url"))
    elif not parsing.is_safe_name(request.name):
        await ctx.reply(NewProjectRefused("bad_name"))
    elif ctx.binding and not request.is_confirmed:
        asked = NewProjectAsked(cards.number(ctx), request.name, request.url, ctx.binding.project)
        await cards.post(ctx, asked)
    else:
        await _create_and_bind(ctx, request)


async def _create_and_bind(ctx: MessageContext, request: ProjectRequest) -> None:
    projects = await bind.known_projects(ctx.app)
    known = grammar.pick(request.name, projects)
    name = known or request.name
    if configured := ctx.app.settings.project(name).path:
        made = NewProject(str(configured), "exists")
    else:
        if request.url and not known:
            await _announce_clone(ctx, name)
        host = ctx.app.host_of(name, wait=False)
        made = await host.create_project(name, request.url, ctx.message.id)
    match made.fault:
        case None:
            news = [NewProjectNews("cloned" if request.url else "created", name)]
            if made.detail:
                news.append(NewProjectNews("no_submodules", name, made.detail))
            await bind.bind_to(ctx, name, made.path, news)
        case "exists":
            await cards.post(ctx, ProjectExists(name, made.path, cards.number(ctx) if known else 0))
        case fault:
            await cards.post(ctx, NewProjectRefused(fault, made.detail, cards.number(ctx)))


async def _announce_clone(ctx: MessageContext, name: str) -> None:
    """Say once that the clone has begun, even if a restart makes it begin again."""
    if not ctx.inbox_message.acknowledged:
        async with ctx.app.store.transaction() as tx:
            await tx.inbox.update(ctx.inbox_message, acknowledged=True)
            await tx.outbox.add(ctx.message.place, NewProjectNews("cloning", name))


async def _on_press(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        received = await tx.inbox.find(press.action.ref)
        message = received.message if received else None
        match await cards.pressed(tx, press):
            case NewProjectAsked(state="open") as card if press.action.verb == "create_project":
                await cards.revise(tx, press, replace(card, state="confirmed"))
                await run_command(tx, press, f"new project {card.name} {card.url} confirm")
            case NewProjectAsked(state="open") as card if received and message:
                # The user's own message is handled again, so that a thread can be opened on it.
                await cards.revise(tx, press, replace(card, state="sent"))
                text = f"!send {message.text.removeprefix(message.mention)}"
                again = replace(message, text=text, mention="")
                await tx.inbox.update(received, message=again, state="pending", confirmed=True)
            case NewProjectAsked(state="confirmed" | "sent"):
                return SimpleReply("answered_already")
            case NewProjectRefused() if message:
                await run_command(tx, press, message.text.removeprefix(message.mention))
            case Unknown(nearest=names) if press.action.verb == "bind_existing":
                await run_command(tx, press, f"bind project {names[press.action.index]}")
            case Unknown(name=name):
                await run_command(tx, press, f"new project {name} confirm")
            case ProjectExists(name=name):
                await run_command(tx, press, f"bind project {name}")
            case _:
                return SimpleReply("too_late")
    return None


COMMAND = Command(
    "new_project",
    ("新建项目", "新建专案", "new project"),
    _on_command,
    takes="name",
    needs="nothing",
    claims=_is_meant,
    holds_secret=parsing.holds_secret,
)
BUTTONS: dict[str, Button] = dict.fromkeys(
    ("create_project", "send_as_request", "retry_project", "bind_existing"), _on_press
)
