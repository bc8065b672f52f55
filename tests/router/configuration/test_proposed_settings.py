"""The card that proposes a project's settings."""

from dataclasses import replace

import pytest

from relay.manifests.proposal import SuggestedSettings
from router.api import NothingToOffer, SettingsOffered
from router.configuration.notices import SettingRefused
from router.model.messages import Action
from tests.router.harness import DAY

FOUND = SuggestedSettings("npm ci", "npm run build", "npm test", "vite", (".env",))


@pytest.fixture
async def card(harness, host):
    host.machine.suggested = FOUND
    assert await harness.channel.ask("bind project shop") == ["Bound", "SettingsOffered"]
    return harness.channel.last(SettingsOffered)


def settings(harness):
    return harness.router.app.settings.project("shop")


async def test_one_tap_accepts_it_even_after_a_restart(harness, card):
    await harness.restart()
    assert settings(harness).setup == "" and harness.channel.unread() == []

    await harness.channel.press(*card.actions)
    await harness.restart()

    assert {key: getattr(settings(harness), key) for key in FOUND.values} == FOUND.values
    assert harness.channel.last(SettingsOffered).actions == () and harness.channel.unread() == []
    assert (await harness.channel.press(*card.actions)).why == "answered_already"
    assert await harness.channel.ask("!setup") == ["NothingToOffer"]


async def test_it_can_be_accepted_by_typing(harness, card):
    assert await harness.channel.ask("!setup now") == ["Misused"]
    assert await harness.channel.ask("！SETUP 采用") == ["OfferNote.accepted"]
    assert settings(harness).smoke_check == "npm test"
    assert await harness.channel.ask("!setup accept") == ["OfferNote.none_open"]


async def test_it_never_replaces_what_the_user_has_set(harness, card):
    await harness.channel.say("!config smoke_check make test")
    await harness.channel.ask('!config dev ""')

    await harness.channel.press(*card.actions)

    assert harness.channel.unread() == ["OfferNote.stale", "SettingsOffered"]
    await harness.channel.press(*harness.channel.last(SettingsOffered).actions)
    project = settings(harness)
    assert (project.setup, project.smoke_check, project.dev) == ("npm ci", "make test", "")


async def test_a_tap_applies_only_what_its_own_card_shows(harness, host, card):
    host.machine.suggested = replace(FOUND, setup="pnpm install")
    await harness.channel.ask("!setup")
    await harness.channel.press(*card.actions)
    assert harness.channel.unread() == ["OfferNote.stale"] and settings(harness).setup == ""


async def test_a_project_bound_by_an_earlier_release_gets_it_once(harness, host):
    host.machine.suggested = FOUND
    await harness.rows("DELETE FROM settings_offers")
    await harness.restart()
    await harness.restart()
    assert harness.channel.unread() == ["SettingsOffered"]


async def test_checks_that_need_a_venv_are_left_out_if_the_users_setup_makes_none(harness, host):
    host.machine.suggested = SuggestedSettings("uv sync --frozen", "", ".venv/bin/python -m pytest")
    await harness.channel.say("!config setup conda env update")
    assert await harness.channel.ask("!setup") == ["NothingToOffer"]


async def test_a_program_that_the_machine_lacks_is_named_at_binding(harness, host):
    host.machine.suggested = SuggestedSettings(missing=("go",))
    assert await harness.channel.ask("bind project shop") == ["Bound", "NothingToOffer"]
    assert harness.channel.last(NothingToOffer).missing == ("go",)


async def test_only_the_users_own_new_message_accepts_it(harness, card, thread):
    await thread.say("!setup accept", origin="carried")
    await harness.channel.say("!setup accept", age=2 * DAY)
    await harness.channel.press(Action("backlog_run", harness.channel.id))
    assert settings(harness).setup == ""
    assert harness.channel.last(SettingRefused).why == "replayed"
