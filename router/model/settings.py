"""What the user may configure, apart from Discord."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, model_validator

from relay.forges.base import ForgeKind
from relay.runs import Auth, Mode, Provider
from router.model.setting_types import (
    Amount,
    BranchName,
    Crontab,
    Days,
    Duration,
    Endpoint,
    EnvFile,
    ExistingFile,
    ForgeUrl,
    FullPath,
    HostName,
    Parallel,
    Pause,
    Percent,
    TimeZone,
    TwoDaysOrMore,
    Url,
    VariableName,
    default,
    one_of,
)

_GITHUB_COM = "https://github.com"

LandingKind = Literal["merge", "pull_request"]
Reviewer = Literal["auto", "codex", "claude", "off"]
SandboxMode = Literal["auto", "on", "off"]
Language = Literal["zh", "en"]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, str_strip_whitespace=True
    )


class ClaudeSettings(Section):
    command: str = Field(default="claude", min_length=1)
    permission_mode: Annotated[Mode, one_of(Mode)] = Mode.EDIT
    sandbox: Annotated[SandboxMode, one_of(SandboxMode)] = "auto"
    allowed_tools: tuple[str, ...] = ()
    max_parallel: Parallel = 3
    probe_ttl: Duration = default("10m")
    approval_hold: Annotated[Duration, Field(le=300)] = default("5m")
    linger: Pause = default("5m")
    stall_after: Duration = default("180s")
    max_run: Duration = default("4h")
    plugin_dirs: tuple[FullPath, ...] = ()
    required_plugins: tuple[str, ...] = ()


class Lifetimes(Section):
    session_idle: Duration = default("24h")
    session_max: Duration = default("7d")
    thread_idle: Duration = default("3d")


class Backoff(Section):
    first: Duration = default("30s")
    max: Duration = default("10m")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.first > self.max:
            raise ValueError("make `first` no longer than `max`")
        return self


class ProviderSettings(Section):
    name: str = Field(min_length=1, max_length=40)
    base_url: Url = ""
    api_key_env: VariableName = ""
    model: str = ""
    health_url: Url = ""
    auth: Annotated[Auth, one_of(Auth)] = "auto"
    max_parallel: Parallel = 64

    @property
    def route(self) -> Provider:
        where = (self.name, self.base_url, self.api_key_env, self.model, self.health_url)
        return Provider(*where, auth=self.auth)


class ForgeSettings(Section):
    kind: Annotated[ForgeKind, one_of(ForgeKind)]
    url: ForgeUrl
    token_env: VariableName = ""
    poll: Duration = default("60s")

    @property
    def is_github_com(self) -> bool:
        return self.url.lower() == _GITHUB_COM

    @model_validator(mode="after")
    def _require_token_env(self) -> Self:
        if not (self.token_env or self.is_github_com):
            raise ValueError("add `token_env`, the name of the variable that holds its token")
        return self


class ProjectSettings(Section):
    path: FullPath | None = None
    host: HostName = ""
    providers: tuple[str, ...] = ()
    worktree: bool = True
    base: BranchName = ""
    permission_mode: Annotated[Mode, one_of(Mode)] | None = None  # None follows [claude]
    setup: str = ""
    dev: str = ""
    env_files: tuple[EnvFile, ...] = Field(default=(), max_length=50)
    contract: ExistingFile | None = None
    reviewer: Annotated[Reviewer, one_of(Reviewer)] = "auto"
    landing: Annotated[LandingKind, one_of(LandingKind)] = "merge"
    load_check: str = ""
    smoke_check: str = ""
    deploy: str = ""
    health_check: str = ""
    observe_for: Duration = default("30m")
    check_timeout: Duration = default("10m")
    protected_paths: tuple[Annotated[str, Field(pattern=r"[^./]")], ...] = ()
    enforce_limits: bool = False
    python: str = ""


_UNCONFIGURED = ProjectSettings()
# A package that is bound by its path is called `mono:packages:web`. It takes these keys from
# `mono`, unless it has its own.
PACKAGE_SEPARATOR = ":"
_INHERITED = {"host", "providers", "permission_mode", "reviewer", "worktree", "base", "landing"}


class ReviewSettings(Section):
    reviewer: Annotated[Reviewer, one_of(Reviewer)] = "auto"
    command: str = Field(default="codex", min_length=1)
    model: str = ""
    max_run: Duration = default("30m")


class RulesSettings(Section):
    solidify_after: Annotated[int, Field(ge=1, le=100)] | Literal["adaptive"] = 3
    scan: tuple[FullPath, ...] = Field(
        default=(Path("~/.claude/CLAUDE.md"),), validate_default=True
    )


class MemorySettings(Section):
    hindsight_url: Url = ""
    hindsight_key_env: VariableName = ""
    hindsight_bank: Annotated[str, Field(max_length=200)] = ""

    @model_validator(mode="after")
    def _require_server(self) -> Self:
        if self.hindsight_bank and not self.hindsight_url:
            raise ValueError("add `hindsight_url`, the server that has `hindsight_bank`")
        return self


class Limits(Section):
    memory_growth: Amount = 200
    memory_growth_days: Days = 3
    memory_full: Percent = 80
    violations: Amount = 2
    delegation: Percent = 90
    delegation_days: Days = 2
    resets: Amount = 1
    rejected: Percent = 30
    first_output: Duration = default("300s")
    errors: Amount = 50
    disconnects: Amount = 5
    cost_times: Amount = 2
    closing: Amount = 0
    processes: Amount = 0
    quota: Amount = 0


class Prices(Section):
    """US dollars for a million tokens."""

    input: Amount
    output: Amount
    cache_read: Amount | None = None
    cache_write: Amount | None = None

    def of(self, kind: str) -> float:
        price: float | None = getattr(self, kind)
        return self.input if price is None else price


class ObserveSettings(Section):
    channel: int = Field(default=0, ge=0, lt=2**63)
    every: Duration = default("5m")
    daily: Crontab = "0 9 * * *"
    weekly: Crontab = "0 9 * * 1"
    propose_after: Duration = default("2d")
    propose_at: int = Field(default=3, ge=1)
    trial_for: Duration = default("7d")
    keep_for: TwoDaysOrMore = default("30d")
    probes: dict[str, Annotated[str, Field(min_length=1)]] = {}
    limits: Limits = Limits()
    prices: dict[str, Prices] = {}

    def cost_of(self, provider: str, used: Mapping[str, float]) -> float:
        """Dollars for tokens by kind at the provider's prices, or else `used["cost"]`."""
        if prices := self.prices.get(provider):
            return sum(used.get(kind, 0) * prices.of(kind) for kind in Prices.model_fields) / 1e6
        return used.get("cost", 0)


class VoiceSettings(Section):
    url: Endpoint = ""
    api_key_env: VariableName = ""
    model: str = Field(default="whisper-1", min_length=1)
    language: str = ""
    timeout: Duration = default("2m")


class WebSettings(Section):
    port: int = Field(default=8765, ge=0, le=65535)


class Switches(Section):
    delivery: bool = True
    rules: bool = True
    memory: bool = True
    observe: bool = True


class Settings(Section):
    language: Annotated[Language, one_of(Language)] = "zh"
    timezone: TimeZone = ""
    state_dir: FullPath = default("~/.local/state/hermes-router")
    data_dir: FullPath = default("~/.local/share/hermes-router")
    project_roots: tuple[FullPath, ...] = Field(
        default=(Path("~/projects"),), validate_default=True
    )
    status_after: Duration = default("4s")
    claude: ClaudeSettings = ClaudeSettings()
    lifetimes: Lifetimes = Lifetimes()
    backoff: Backoff = Backoff()
    features: Switches = Switches()
    rules: RulesSettings = Field(default_factory=RulesSettings)
    memory: MemorySettings = MemorySettings()
    observe: ObserveSettings = ObserveSettings()
    web: WebSettings = WebSettings()
    voice: VoiceSettings = VoiceSettings()
    review: ReviewSettings = ReviewSettings()
    providers: tuple[ProviderSettings, ...] = ()
    forges: tuple[ForgeSettings, ...] = ()
    projects: dict[str, ProjectSettings] = {}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self.check_consistency()
        return self

    def check_consistency(self) -> None:
        """Raise `ValueError` if one section contradicts another."""
        if len(self.every_provider) < len(self.providers):
            raise ValueError("providers: give each provider a name of its own")
        if len({forge.url.lower() for forge in self.forges}) < len(self.forges):
            raise ValueError("forges: list each url once")
        for name, project in self.projects.items():
            if not set(project.providers) <= self.every_provider.keys():
                known = ", ".join(self.every_provider)
                raise ValueError(f"projects.{name}.providers: choose among {known}")
        if self.data_dir.is_relative_to(self.state_dir):
            raise ValueError("data_dir: move it out of state_dir, which the agent may not touch")

    @property
    def every_provider(self) -> dict[str, ProviderSettings]:
        return {p.name: p for p in self.providers or [ProviderSettings(name=Provider().name)]}

    @property
    def every_forge(self) -> tuple[ForgeSettings, ...]:
        if any(forge.is_github_com for forge in self.forges):
            return self.forges
        return (*self.forges, ForgeSettings(kind="github", url=_GITHUB_COM))

    @property
    def hosts(self) -> list[str]:
        """The other machines that projects are pinned to."""
        return sorted({project.host for project in self.projects.values()} - {""})

    def project(self, name: str) -> ProjectSettings:
        own = self.projects.get(name) or _UNCONFIGURED
        parent = name.partition(PACKAGE_SEPARATOR)[0]
        if parent == name or parent not in self.projects:
            return own
        inherited = self.projects[parent].model_dump(include=_INHERITED - own.model_fields_set)
        return ProjectSettings.model_construct(set(own.model_fields_set), **dict(own) | inherited)

    def permission_mode(self, project: str) -> Mode:
        return self.project(project).permission_mode or self.claude.permission_mode

    def local(self, when: float) -> datetime:
        zone = ZoneInfo(self.timezone) if self.timezone else None
        return datetime.fromtimestamp(when, zone).astimezone(zone)
