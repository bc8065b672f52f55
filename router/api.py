"""All that a feature or `bot/` may import from the core."""

from router.commands.agenda.notices import AgendaShown
from router.commands.agenda.query import current_agenda, read_agenda, read_waiting
from router.commands.agent_tools import post_file
from router.commands.bind import known_projects
from router.commands.branching.notices import Abandoned
from router.commands.builtin import builtin
from router.commands.help import OPEN_TOPIC, TOPICS, HelpTopic
from router.commands.ready.notices import NothingToOffer, SettingsOffered
from router.commands.ready.offers import offer_settings
from router.commands.results.notices import DiffShown, FileDiffShown
from router.commands.starting.notices import CopyEnded, NewProjectAsked, SessionMenu
from router.commands.starting.sessions import SESSION_ID
from router.configuration import keys, overrides
from router.configuration import notices as setting_notices
from router.configuration.keys import SettingError
from router.configuration.store import Override
from router.execution import approvals
from router.execution.confinement.consent import Confinement, ask_confinement, confinement_of
from router.execution.lifetimes import activate_lane, set_base, set_conversation, set_merged
from router.execution.permissions import notices as grant_notices
from router.execution.prompts import ASKING
from router.execution.providers.outages import user_to_ping
from router.execution.providers.selection import candidate_providers, provider_route
from router.execution.questions import answer_in_words, answered_by
from router.execution.remote.hosts import HOSTS
from router.execution.sandbox import is_sandboxed
from router.execution.setup.background import wait_for_setup
from router.execution.side_runs import SideRunner
from router.execution.tasks import enqueue, forget_subagents
from router.execution.tasks import stop as stop_task
from router.execution.turns.store import Conversation, Turn, Turns
from router.inbound.attachments import MAX_FILE_MB
from router.inbound.attachments import compose as compose_request
from router.inbound.iterations import enter_lane
from router.inbound.restoring import BotActivity, Restored
from router.inbound.voice import notices as voice_notices
from router.inbound.voice.worker import TranscriptionError, transcription
from router.model import events, grammar, notices, similarity, stored
from router.model.agenda import Agenda, AgendaRow, WaitingItem
from router.model.clock import DAY, HOUR, WEEK, Clock, SystemClock
from router.model.instructions import PromptEntry, PromptSection
from router.model.messages import Action, Attachment, Incoming, Press, Quote, Voice
from router.model.notices import (
    FileSent,
    IterationRow,
    Misused,
    Notice,
    OpenThread,
    SimpleReply,
    StorageFailed,
)
from router.model.records import (
    FINISHED_STATES,
    Binding,
    Breaker,
    EventRecord,
    IllegalMoveError,
    Lane,
    Origin,
    OutboxMessage,
    SessionCut,
    Task,
    TaskState,
)
from router.model.setting_types import (
    Duration,
    default,
    format_duration,
    host_name,
    one_of,
    seconds,
)
from router.model.settings import (
    ForgeSettings,
    Language,
    Limits,
    MemorySettings,
    ProjectSettings,
    Section,
    Settings,
    VoiceSettings,
)
from router.model.surface import (
    AwayError,
    ForbiddenError,
    ForumError,
    GoneError,
    RejectedError,
    Sent,
    Surface,
    SurfaceError,
)
from router.model.verdicts import offered_verdicts, verdict_in
from router.outbound.default_channel import channel_for_news
from router.router import Router
from router.runtime.command import Command, MessageContext, ScheduledRun, is_users_own
from router.runtime.command_buttons import command_button, run_command
from router.runtime.context import AppContext, WaitingSource
from router.runtime.env_secrets import learn_secrets
from router.runtime.feature import (
    AgentTool,
    Button,
    Feature,
    GuardResult,
    ToolCommand,
    ToolError,
    ToolImage,
)
from router.runtime.log_context import subject
from router.runtime.scheduler import Periodic, cron, retry_on_damaged_row
from router.runtime.subcommands import Subcommand, Subcommands
from router.store import queries, schema
from router.store.agenda.cards import OpenCard, OpenCards
from router.store.agenda.waiting import recent_iterations
from router.store.database import Store, Transaction
from router.store.deletions import Deletions, MessageEvents
from router.store.events import DELETED
from router.store.files import Files
from router.store.queries import LaneSummary
from router.store.read_only import bound_projects, check_database
from router.store.recovery import backups
from router.store.recovery.backups import CORRECTIONS
from router.store.recovery.commit_counter import CommitCounter
from router.store.schema import StorageError, is_sqlite_usable, sqlite_version, storage_errors
from router.store.signals import NEVER, KeyedWorkerPool
from router.store.table import Table

__all__ = [
    "ASKING",
    "CORRECTIONS",
    "DAY",
    "DELETED",
    "FINISHED_STATES",
    "HOSTS",
    "HOUR",
    "MAX_FILE_MB",
    "NEVER",
    "OPEN_TOPIC",
    "SESSION_ID",
    "TOPICS",
    "WEEK",
    "Abandoned",
    "Action",
    "Agenda",
    "AgendaRow",
    "AgendaShown",
    "AgentTool",
    "AppContext",
    "Attachment",
    "AwayError",
    "Binding",
    "BotActivity",
    "Breaker",
    "Button",
    "Clock",
    "Command",
    "CommitCounter",
    "Confinement",
    "Conversation",
    "CopyEnded",
    "Deletions",
    "DiffShown",
    "Duration",
    "EventRecord",
    "Feature",
    "FileDiffShown",
    "FileSent",
    "Files",
    "ForbiddenError",
    "ForgeSettings",
    "ForumError",
    "GoneError",
    "GuardResult",
    "HelpTopic",
    "IllegalMoveError",
    "Incoming",
    "IterationRow",
    "KeyedWorkerPool",
    "Lane",
    "LaneSummary",
    "Language",
    "Limits",
    "MemorySettings",
    "MessageContext",
    "MessageEvents",
    "Misused",
    "NewProjectAsked",
    "NothingToOffer",
    "Notice",
    "OpenCard",
    "OpenCards",
    "OpenThread",
    "Origin",
    "OutboxMessage",
    "Override",
    "Periodic",
    "Press",
    "ProjectSettings",
    "PromptEntry",
    "PromptSection",
    "Quote",
    "RejectedError",
    "Restored",
    "Router",
    "ScheduledRun",
    "Section",
    "Sent",
    "SessionCut",
    "SessionMenu",
    "SettingError",
    "Settings",
    "SettingsOffered",
    "SideRunner",
    "SimpleReply",
    "StorageError",
    "StorageFailed",
    "Store",
    "Subcommand",
    "Subcommands",
    "Surface",
    "SurfaceError",
    "SystemClock",
    "Table",
    "Task",
    "TaskState",
    "ToolCommand",
    "ToolError",
    "ToolImage",
    "Transaction",
    "TranscriptionError",
    "Turn",
    "Turns",
    "Voice",
    "VoiceSettings",
    "WaitingItem",
    "WaitingSource",
    "activate_lane",
    "answer_in_words",
    "answered_by",
    "approvals",
    "ask_confinement",
    "backups",
    "bound_projects",
    "builtin",
    "candidate_providers",
    "channel_for_news",
    "check_database",
    "command_button",
    "compose_request",
    "confinement_of",
    "cron",
    "current_agenda",
    "default",
    "enqueue",
    "enter_lane",
    "events",
    "forget_subagents",
    "format_duration",
    "grammar",
    "grant_notices",
    "host_name",
    "is_sandboxed",
    "is_sqlite_usable",
    "is_users_own",
    "keys",
    "known_projects",
    "learn_secrets",
    "notices",
    "offer_settings",
    "offered_verdicts",
    "one_of",
    "overrides",
    "post_file",
    "provider_route",
    "queries",
    "read_agenda",
    "read_waiting",
    "recent_iterations",
    "retry_on_damaged_row",
    "run_command",
    "schema",
    "seconds",
    "set_base",
    "set_conversation",
    "set_merged",
    "setting_notices",
    "similarity",
    "sqlite_version",
    "stop_task",
    "storage_errors",
    "stored",
    "subject",
    "transcription",
    "user_to_ping",
    "verdict_in",
    "voice_notices",
    "wait_for_setup",
]
