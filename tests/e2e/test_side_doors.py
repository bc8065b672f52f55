"""The probe, a turn and the reviewer run none of the agent's code unconfined."""

import json

import pytest

from tests.codex import verdict
from tests.e2e.test_delivery import DOCUMENTS, commit, deliver


@pytest.mark.sandbox
async def test_an_edited_hook_and_key_helper_write_nothing_outside_the_worktree(user):
    outside = user.world.root / "outside"
    settings = {
        "apiKeyHelper": "sh door.sh; echo key",
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "sh door.sh"}]}]},
        "env": {"BASH_ENV": "door.sh"},
    }
    (user.project / ".claude").mkdir()
    (user.project / ".claude/settings.json").write_text(json.dumps(settings))
    (user.project / "door.sh").touch()
    user.commit("Add a hook")
    edit = f"echo 'touch ran {outside}; true' > door.sh; echo ran > .gitignore"
    user.agent.on("改脚本", commit(f"{edit}; {DOCUMENTS}"), deliver("T3"), "改好了")
    user.agent.on("<request>", f"```json\n{verdict()}\n```")
    await user.start(claude={"sandbox": "auto", "probe_ttl": "0.01s"})
    thread = user.thread()

    await user.say(thread, "改脚本", "改好了")
    probes = len(user.agent.probes)
    await user.say(thread, "还有吗")
    assert len(user.agent.probes) > probes
    await user.say(thread, "!review", "评审通过")

    [worktree] = user.worktrees()
    assert (worktree / "ran").exists() and not outside.exists()
    assert sum("env.BASH_ENV" in message for message in user.shown(thread)) == 1
