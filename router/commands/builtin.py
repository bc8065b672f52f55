"""The core's own commands, buttons, tools and periodic work, in one table."""

from __future__ import annotations

from router.commands import agent_tools, bind, history_tool, resume, status, stop
from router.commands import help as help_command
from router.commands.agenda import command as agenda
from router.commands.branching import abandon, fork, old_paths
from router.commands.ready import command as setup_command
from router.commands.ready import offers
from router.commands.results import buttons as result_buttons
from router.commands.results import changes
from router.commands.starting import new_project, sessions
from router.configuration import commands as configuration
from router.execution import lifetimes, questions
from router.execution.confinement import consent
from router.execution.permissions import command as grant_command
from router.execution.providers import retry
from router.execution.setup import background, recovery
from router.inbound import backlog, erasure, requests, restoring
from router.inbound.voice import notes as voice_notes
from router.runtime import env_secrets
from router.runtime.command import Command, is_users_own
from router.runtime.feature import Button, Feature
from router.runtime.scheduler import Periodic

COMMANDS = (
    agenda.COMMAND,
    Command(
        "bind",
        ("绑定项目", "绑定专案", "bind project"),
        bind.bind,
        takes="name",
        needs="nothing",
        claims=bind.means_bind,
        everyday=True,
        suggest=bind.suggest,
    ),
    Command(
        "iterations",
        ("列出迭代", "list iterations"),
        resume.list_iterations,
        needs="project",
        everyday=True,
    ),
    new_project.COMMAND,
    sessions.ATTACH,
    sessions.COPY,
    Command(
        "resume",
        ("继续", "resume"),
        resume.resume,
        takes="name",
        needs="project",
        claims=resume.means_resume,
        carries_files=True,
        everyday=True,
        suggest=resume.suggest,
    ),
    Command("status", ("状态", "status"), status.status, everyday=True),
    Command("stop", ("停止", "stop"), stop.stop, everyday=True),
    Command("diff", ("!diff",), changes.on_command, "text", "iteration", everyday=True),
    *help_command.COMMANDS,
    Command("fork", ("!fork",), fork.on_command, "text", "iteration"),
    Command("abandon", ("放弃迭代", "abandon iteration"), abandon.on_command, needs="iteration"),
    Command("new_session", ("新会话", "new session"), lifetimes.new_session),
    Command("send", ("!send",), requests.send, "text", "project", carries_files=True),
    Command("steer", ("!steer",), requests.steer, "text", "project", carries_files=True),
    Command("queue", ("!queue",), stop.queue, "text"),
    Command("retry", ("!retry",), retry.on_command),
    Command("model", ("!model",), status.choose_model, "text", "project"),
    Command("provider", ("!provider",), status.choose_provider, "text", "project"),
    Command("cc", ("!cc",), requests.slash_command, "text", "project", starts_work=True),
    Command("unconfined", ("!unconfined",), consent.on_command, "text", "iteration"),
    Command("setup", ("!setup",), setup_command.on_command, "text", "project", is_users_own),
    Command("grants", ("!grants",), grant_command.on_command, "text", "project"),
    Command("backlog", ("!backlog",), backlog.on_command, "text", "project"),
    voice_notes.COMMAND,
    *configuration.COMMANDS,
)

BUTTONS: dict[str, Button] = {
    **dict.fromkeys(result_buttons.VERBS, result_buttons.on_press),
    "continue_task": result_buttons.on_continue,
    **dict.fromkeys(changes.VERBS, changes.on_press),
    "choose": questions.on_choice,
    "allow": questions.on_verdict,
    "always": questions.on_verdict,
    "everywhere": questions.on_verdict,
    "all_commands": questions.on_verdict,
    "refuse": questions.on_verdict,
    "revoke_grant": grant_command.on_press,
    "run_unconfined": consent.on_press,
    "skip_unconfined": consent.on_press,
    "promote": agent_tools.on_promote,
    "stop": stop.on_stop,
    "resume": resume.on_press,
    "bring_back": abandon.on_bring_back,
    "withdraw": stop.on_withdraw,
    "retry": retry.on_button,
    "put_first": agenda.on_press,
    "accept_settings": offers.on_press,
    "retry_setup": recovery.on_press,
    "skip_setup": recovery.on_press,
    "backlog_run": backlog.on_press,
    "backlog_drop": backlog.on_press,
    "send_withheld": restoring.on_press,
    **new_project.BUTTONS,
    **sessions.BUTTONS,
    **help_command.BUTTONS,
    **voice_notes.BUTTONS,
}


def builtin() -> Feature:
    tools = (agent_tools.START_ITERATION, agent_tools.SEND_FILE, history_tool.GIT_HISTORY)
    return Feature(
        COMMANDS,
        BUTTONS,
        tools,
        [Periodic("lifetimes", lifetimes.next_sweep, lifetimes.sweep)],
        instructions=old_paths.instructions,
        guard=old_paths.guard,
        waiting=voice_notes.waiting,
        prepare=env_secrets.learn_at_start,
        workers=[offers.serve, background.serve, erasure.serve],
    )
