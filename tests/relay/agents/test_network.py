"""Which hosts and services are put to the user."""

import pytest

from relay.agents.claude.network.access import NetworkAccess
from relay.runs import Prompt, Refuse, RunSpec, Sandbox
from relay.workspace import Workspace


@pytest.fixture
def network():
    sandbox = Sandbox(Workspace("/shop", "/work", "/files"))
    return NetworkAccess(RunSpec("/work", Prompt("go"), sandbox=sandbox))


def asked_host(network, host):
    approval = network.host_approval({"input": {"host": host}}, ["npm ci"])
    return approval and approval.detail


def test_a_host_is_shown_in_the_form_in_which_it_is_stored(network):
    assert asked_host(network, "Mirror.Test.") == "mirror.test"


@pytest.mark.parametrize(
    "host",
    ["localhost", "a.localhost", "127.1", "::ffff:127.0.0.1", "10.0.0.5", "*.test", "a.test:1", ""],
)
def test_a_local_address_or_a_pattern_is_never_allowed_as_a_host(network, host):
    assert asked_host(network, host) is None


def test_a_refused_host_is_asked_about_again_only_after_the_model_has_heard_why(network):
    network.note("mirror.test", Refuse("call", "use the other one"))
    assert asked_host(network, "mirror.test") is None
    assert network.after_batch()["hookSpecificOutput"]["additionalContext"] == "use the other one"
    assert asked_host(network, "mirror.test") == "mirror.test"


@pytest.mark.parametrize(
    "arguments", [{}, {"port": 0}, {"port": "80"}, {"port": 80, "host": "a.test,fork"}]
)
def test_a_malformed_service_is_not_put_to_the_user(network, arguments):
    assert network.service_approval(arguments) is None


def test_another_machines_service_never_stands_in_for_a_local_one(network):
    message = network.open(["localhost:5432", "staging.test:5432"])
    local, remote = message["request"]["settings"]["env"]["HERMES_FORWARDS"].split()
    assert local == "5432=localhost:5432"
    assert remote.endswith("=staging.test:5432") and not remote.startswith("5432=")
