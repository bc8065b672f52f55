"""The core's own commands, buttons, tools and jobs, in one table."""

from __future__ import annotations

from router import (
    backlog,
    env_secrets,
    erasure,
    lifetimes,
    overview,
    projects,
    providers,
    questions,
    requests,
    restoring,
    resuming,
    stopping,
    tools,
)
from router.calls import Command
from router.features import Button, Feature
from router.settings import Settings

COMMANDS = (
    Command(
        "bind",
        ("绑定项目", "绑定专案", "bind project"),
        projects.bind,
        takes="name",
        needs="nothing",
        claims=projects.means_bind,
        everyday=True,
        suggest=projects.suggest,
    ),
    Command(
        "iterations",
        ("列出迭代", "list iterations"),
        resuming.list_iterations,
        needs="project",
        everyday=True,
    ),
    Command("attach", ("resume:",), resuming.attach, "name", "project", resuming.means_attach),
    Command(
        "resume",
        ("继续", "resume"),
        resuming.resume,
        takes="name",
        needs="project",
        claims=resuming.means_resume,
        carries_files=True,
        everyday=True,
        suggest=resuming.suggest,
    ),
    Command("status", ("状态", "status"), overview.status, everyday=True),
    Command("stop", ("停止", "stop"), stopping.stop, everyday=True),
    Command("diff", ("!diff",), overview.diff, needs="iteration", everyday=True),
    Command("help", ("帮助", "!help", "help"), overview.show_help, needs="nothing", everyday=True),
    Command("new_session", ("新会话", "new session"), lifetimes.new_session),
    Command("send", ("!send",), requests.send, "text", "project", carries_files=True),
    Command("steer", ("!steer",), requests.steer, "text", "project", carries_files=True),
    Command("queue", ("!queue",), stopping.queue, "text"),
    Command("retry", ("!retry",), providers.retry),
    Command("model", ("!model",), overview.choose_model, "text", "project"),
    Command("provider", ("!provider",), overview.choose_provider, "text", "project"),
    Command("cc", ("!cc",), requests.slash_command, "text", "project"),
    Command("backlog", ("!backlog",), backlog.on_command, "text", "project"),
)

BUTTONS: dict[str, Button] = {
    "choose": questions.on_choice,
    "allow": questions.on_verdict,
    "always": questions.on_verdict,
    "refuse": questions.on_verdict,
    "promote": tools.on_promote,
    "stop": stopping.on_stop,
    "withdraw": stopping.on_withdraw,
    "retry": providers.on_retry,
    "backlog_run": backlog.on_press,
    "backlog_drop": backlog.on_press,
    "send_withheld": restoring.on_press,
}


def builtin(settings: Settings) -> Feature:
    agent_tools = (tools.START_ITERATION, tools.SEND_FILE)
    return Feature(
        COMMANDS,
        BUTTONS,
        agent_tools,
        [lifetimes.job(settings.lifetimes)],
        prepare=env_secrets.learn_at_start,
        workers=[erasure.serve],
    )
