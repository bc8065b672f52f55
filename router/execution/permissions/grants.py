"""A lasting grant: what a verdict grants, and which requests that covers. It does no I/O."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from relay import addresses
from relay.runs import Approval
from relay.workspace import Workspace
from router.execution.permissions import prefixes
from router.model.verdicts import GrantKind, Verdict, offered_verdicts

_PREFIX_RULE = re.compile(r"Bash\(([\w./ -]+)[ :]\*\)")
_DOMAIN_RULE = re.compile(r"WebFetch\(domain:(.+)\)")
# One install also needs the registry's second host, so allowing the first allows that too.
_REGISTRY_OF = {
    "files.pythonhosted.org": "pypi.org",
    "static.crates.io": "index.crates.io",
    "sum.golang.org": "proxy.golang.org",
}


@dataclass(frozen=True)
class Grant:
    kind: GrantKind
    value: str  # the host, service, prefix, whole command or rule; empty for all commands
    project: str  # empty for every project
    session: str = ""  # if set, it holds in that session alone
    id: int = 0


def with_offer(approval: Approval, workspace: Workspace) -> Approval:
    """The request with what "always" would cover, as its card shows it."""
    directories = (workspace.root, workspace.workdir)
    if approval.kind == "command":
        needed = prefixes.for_command(approval.detail, directories)
        return replace(approval, rules=(), prefixes=needed)
    if approval.kind == "escape":
        return replace(approval, prefixes=prefixes.for_escape(approval.detail, directories))
    return replace(approval, rules=without_local_domains(approval.rules))


def given_by(approval: Approval, verdict: Verdict, project: str, session: str) -> list[Grant]:
    """The lasting grants that a verdict makes."""
    if verdict not in offered_verdicts(approval):
        return []
    if verdict == "all_commands":
        return [Grant("all_commands", "", project, session)] if session else []
    if verdict not in ("always", "everywhere"):
        return []
    match approval.kind:
        case "host" | "service" as kind:
            return [Grant(kind, approval.detail, project if verdict == "always" else "")]
        case "escape":
            return [Grant("escape", prefix, project) for prefix in approval.prefixes]
        case "command" if approval.prefixes:
            return [Grant("prefix", prefix, project) for prefix in approval.prefixes]
        case "command":
            return [Grant("exact", approval.detail, project)]
        case "tool" | "job" | "unconfined_job":
            return [Grant("rule", rule, project) for rule in approval.rules]


def cover(grants: Sequence[Grant], approval: Approval, rules: Sequence[str] = ()) -> bool:
    """Whether a request from `with_offer` needs no card. `rules` are those of the config."""
    match approval.kind:
        case "host":
            hosts = values(grants, "host")
            return approval.detail in hosts or _REGISTRY_OF.get(approval.detail) in hosts
        case "service":
            return approval.detail in values(grants, "service")
        case "escape":
            return prefixes.are_granted(approval.prefixes, values(grants, "escape"))
        case "command":
            if values(grants, "all_commands") or approval.detail in values(grants, "exact"):
                return True
            found = map(_PREFIX_RULE.fullmatch, (*rules, *values(grants, "rule")))
            granted = (*values(grants, "prefix"), *(rule[1] for rule in found if rule))
            return prefixes.are_granted(approval.prefixes, granted)
        case "tool":  # the agent has the rules, and has found that none applies
            return False
        case "job" | "unconfined_job":
            return False


def values(grants: Iterable[Grant], kind: GrantKind) -> tuple[str, ...]:
    return tuple(dict.fromkeys(grant.value for grant in grants if grant.kind == kind))


def without_local_domains(rules: Iterable[str]) -> tuple[str, ...]:
    """Drop the rules to fetch from a local address: the sandbox would open its every port."""

    def is_local(rule: str) -> bool:
        found = _DOMAIN_RULE.fullmatch(rule)
        return bool(found and addresses.is_local(addresses.host(found[1]) or found[1]))

    return tuple(rule for rule in rules if not is_local(rule))
