"""The Push button lists commits, publishes exactly those, and explains each refusal."""

import pytest

from relay.repo import PushRefusal, RemoteLogin
from router.api import Action, AgendaShown
from router.features.delivery.notices import DeliveryStatus, RolledBack
from router.features.delivery.upstream.notices import UpstreamMerged
from router.features.push.notices import PushListed, PushRefused
from tests.bot.test_wording import renderer
from tests.router.features.delivery.shop import COMMIT

PUSH, OFFERED, PUSHED = Action.for_command("push"), ["PushListed.offered"], ["PushListed.pushed"]
SECRET = "correct-horse-battery"


@pytest.fixture
async def thread(shop):
    """A thread whose work is merged, in a project with an `origin`."""
    shop.sh("git clone -q --bare . ../../origin.git; git remote add origin $PWD/../../origin.git")
    shop.sh("git push -qu origin main")
    thread = await shop.open()
    await shop.merge(thread, "mkdir -p .github/workflows; touch a .github/workflows/ci.yml")
    return thread


def on_remote(shop, branch="main"):
    return shop.sh(f"git -C ../../origin.git rev-parse {branch}")


def hook(shop, file, script):
    shop.sh(f"mkdir -p $(dirname {file}); printf '#!/bin/sh\\n{script}' > {file}; chmod +x {file}")


async def press(thread, action):
    thread.unread()
    await thread.press(action)
    return thread.unread()


async def waiting(thread):
    await thread.say("inbox")
    return [row.kind for row in thread.last(AgendaShown).waiting]


async def test_a_merge_and_then_its_rollback_are_pushed_each_after_a_tap(shop, thread):
    before, merged = on_remote(shop), shop.sh("git rev-parse main")
    assert PUSH in thread.last(DeliveryStatus).actions
    assert await press(thread, PUSH) == OFFERED
    listed = thread.last(PushListed)
    for language in ("en", "zh"):
        text = renderer(language)(listed).text
        assert all(part in text for part in ("origin/main", merged[:7], "workflows/ci.yml"))
    assert on_remote(shop) == before and await waiting(thread) == ["push_offered"]

    shop.sh(f"touch later; {COMMIT}")
    await shop.harness.restart()
    assert await press(thread, listed.actions[0]) == PUSHED
    assert on_remote(shop) == merged and await waiting(thread) == []
    assert (await thread.press(listed.actions[0])).why == "too_late"

    await thread.say("!rollback")
    assert PUSH in thread.last(RolledBack).actions
    assert (await thread.ask("!push"), await thread.ask("！Push　确认")) == (OFFERED, PUSHED)
    assert shop.sh("git -C ../../origin.git ls-tree --name-only main").split() == [
        "README.md",
        "later",
    ]
    assert await thread.ask("!push") == ["PushNote.nothing_new"]


@pytest.mark.parametrize("change", ["rollback", "reset"])
async def test_work_that_was_taken_back_after_the_list_is_not_pushed(shop, thread, change):
    before = on_remote(shop)
    await thread.say("!push")
    if change == "rollback":
        await thread.say("!rollback")
    else:
        shop.sh(f"git reset -q --hard origin/main; touch other; {COMMIT}")
    assert await thread.ask("!push confirm") == ["PushListed.changed"]
    assert on_remote(shop) == before
    assert thread.last(PushListed).outgoing.push.commit == shop.sh("git rev-parse main")


async def test_a_secret_that_is_learnt_after_the_list_refuses_and_is_never_shown(shop, thread):
    before = on_remote(shop)
    shop.sh(f"echo {SECRET} > key; {COMMIT}; git rm -q key; {COMMIT}")
    await thread.say("!push")
    shop.sh(f"echo API_KEY={SECRET} > .env")
    assert await thread.ask("!push confirm") == ["PushRefused.secret"]
    text = renderer("en")(thread.last(PushRefused)).text
    assert f"`key` in `{shop.sh('git rev-parse --short=7 main^')}`" in text and SECRET not in text
    assert await thread.ask("!push confirm") == ["PushNote.not_listed"]
    assert on_remote(shop) == before and await waiting(thread) == ["push_refused"]
    assert await thread.ask("!push cancel") == ["PushNote.cancelled"]
    assert await waiting(thread) == []


async def test_a_remote_that_moved_is_brought_in_and_then_pushed_to(shop, thread):
    await thread.say("!push")
    shop.sh(f"cd ../..; git clone -q origin.git other; cd other; touch b; {COMMIT}; git push -q")
    assert await thread.ask("!push confirm") == ["PushRefused.moved"]
    bring_in, again, _ = thread.last(PushRefused).actions
    await thread.press(bring_in)
    assert [one.action for one in renderer("zh")(thread.last(UpstreamMerged)).controls] == [PUSH]
    assert (await press(thread, again), await thread.ask("!push confirm")) == (OFFERED, PUSHED)
    assert on_remote(shop) == shop.sh("git rev-parse main") and {"a", "b"} < {*shop.files()}


async def test_a_protected_base_can_go_to_a_new_branch(shop, thread):
    script = "[ $1 != refs/heads/main ] || { echo protected branch; exit 1; }"
    hook(shop, "../../origin.git/hooks/update", script)
    await thread.say("!push")
    assert await thread.ask("!push confirm") == ["PushRefused.protected"]
    assert await press(thread, thread.last(PushRefused).actions[0]) == OFFERED
    assert await thread.ask("!push confirm") == PUSHED
    merged = shop.sh("git rev-parse main")
    assert on_remote(shop, f"main-{merged[:7]}") == merged != on_remote(shop)


async def test_a_failing_hook_goes_to_claude_by_a_tap(shop, thread):
    hook(shop, ".git/hooks/pre-push", "echo lint failed; exit 1")
    await thread.say("!push")
    assert await thread.ask("!push confirm") == ["PushRefused.hook"]
    await thread.press(thread.last(PushRefused).actions[0])
    prompt = shop.tasks[-1].spec.prompt
    assert prompt.text == "lint failed" and "pre-push hook" in "".join(prompt.context)


async def test_a_push_whose_answer_was_lost_is_found_to_have_arrived(shop, thread):
    await thread.say("!push")
    await shop.harness.rows("UPDATE push_requests SET state = 'sending'")
    shop.sh("git push -q")
    hook(shop, ".git/hooks/pre-push", "exit 1")
    await shop.harness.restart(crash=True)
    assert thread.last(PushListed).why == "pushed"


async def test_the_forges_token_is_tried_only_after_gits_own_login(shop, thread, monkeypatch):
    class Forge:
        url, token_env = "https://forge.invalid", "FORGE_TOKEN"

        def find(self, url):
            return self if url == "https://forge.invalid/me/shop" else None

        async def token(self):
            return "the-token"

    logins = []

    async def refuse(project, push, fingerprints, login=None):
        logins.append(login)
        return PushRefusal("login")

    shop.sh("git remote set-url origin https://me:password@forge.invalid/me/shop")
    monkeypatch.setattr(shop.harness.host.machine.repo, "outgoing", refuse)
    shop.harness.router.app.forges = Forge()
    assert await thread.ask("!push") == ["PushRefused.login"]
    assert logins == [None, RemoteLogin(Forge.url, "the-token")]
    assert "`FORGE_TOKEN`" in renderer("en")(thread.last(PushRefused)).text


async def test_without_a_remote_there_is_no_button(shop):
    thread = await shop.open()
    await shop.merge(thread, "touch a")
    assert PUSH not in thread.last(DeliveryStatus).actions
    assert await thread.ask("!push") == ["PushRefused.no_remote"]
    assert await thread.ask("!push --force") == ["Misused"]
    assert await waiting(thread) == []


async def test_the_base_is_pushed_from_the_channel_where_claude_fixes_nothing(shop, thread):
    channel = shop.harness.channel
    hook(shop, ".git/hooks/pre-push", "exit 1")
    assert await channel.ask("!push") == OFFERED
    assert await channel.ask("!push confirm") == ["PushRefused.hook"]
    assert await channel.ask("!push fix") == ["PushNote.fix_in_thread"]
    assert await waiting(channel) == ["push_refused"]

    shop.sh("rm .git/hooks/pre-push")
    assert (await channel.ask("!push"), await channel.ask("!push confirm")) == (OFFERED, PUSHED)
    assert on_remote(shop) == shop.sh("git rev-parse main")

    shop.sh("git checkout -q --detach")
    assert await channel.ask("!push") == ["PushNote.no_branch"]


async def test_a_push_that_would_publish_more_than_was_listed_is_listed_again(shop, thread):
    before = on_remote(shop)
    shop.sh(f"git push -q; touch later; {COMMIT}")
    await thread.say("!push")
    shop.sh(f"git -C ../../origin.git update-ref refs/heads/main {before}; git fetch -q")
    assert await thread.ask("!push confirm") == ["PushListed.changed"]
    assert on_remote(shop) == before
