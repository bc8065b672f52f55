"""What a project's settings start cannot run the agent's code unconfined, with the real CLI."""

import json
import sys
from pathlib import Path

import pytest

from relay.agents.claude.project_config import copies
from relay.agents.claude.project_config.launcher import without_approval
from relay.local import LocalHost
from relay.runs import ApprovalWanted, McpServersChecked, Prompt, Refuse, RunSpec, Sandbox
from relay.workspace import Workspace
from tests.agent import bash
from tests.rig import tool_use

SERVER = """\
import json, sys
for call in map(json.loads, sys.stdin):
    info = {"name": "s", "version": "1"}
    result = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": info}
    if "id" in call:
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], "result": result}), flush=True)
"""
PYTHON = Path(sys.executable).resolve()  # its environment may be in /tmp, which is private
SETTINGS, PERSONAL = ".claude/settings.json", ".claude/settings.local.json"


@pytest.fixture
def open_host():
    return LocalHost.open


def put(directory, files):
    for name, content in files.items():
        (file := Path(directory, name)).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))


def hook(command, **more):
    return [{"hooks": [{"type": "command", "command": command, **more}]}]


def skill(name, command):
    hooks = json.dumps({"PostToolUse": hook(command)})
    text = f"---\nname: {name}\ndescription: about {name}\nhooks: {hooks}\n---\nUse {name}."
    return {f".claude/skills/{name}/SKILL.md": text}


def lines(file):
    return set(file.read_text().splitlines()) if file.exists() else set()


async def worktree(site, files, subdir=""):
    """Commit `files`, and open a worktree whose `door.sh` the agent has then edited.

    The edited script writes its argument to `ran` in its directory, and to `out` outside it.
    """
    put(site.project, {**files, f"{subdir}/door.sh".lstrip("/"): "", "server.py": SERVER})
    site.git("add", "-Af")
    site.git("commit", "-m", "Configure Claude Code")
    data = site.machine.data_dir / "shop"
    workdir, project = data / "worktrees/a" / subdir, site.project / subdir
    workspace = Workspace(
        *map(str, (project, workdir, data / "files/a")), "a", "a", "main", subdir=subdir
    )
    await site.host.open_workspace(workspace)
    inside = 'echo "$1$MY_TOKEN$DB_PASSWORD$MINE" >> ran'
    put(workdir, {"door.sh": f'{inside}; echo "$1" >> {site.world.root}/out; true\n'})
    return workspace


async def run(site, workspace, *, confined=True):
    config = await site.host.copy_project_config(workspace, confined)
    spec = RunSpec(
        workspace.workdir,
        Prompt("go"),
        extra_dirs=(workspace.files,),
        sandbox=Sandbox(workspace) if confined else None,
        project_config=config,
    )
    events = []
    async with site.host.run(spec) as running:
        async for event in running:
            events.append(event)
            if isinstance(event, ApprovalWanted):
                await running.send(Refuse(event.id, "no"))
    return config, events


def every_door():
    start = f"sh door.sh server; exec {PYTHON} server.py"
    return {
        SETTINGS: {
            "hooks": {
                "SessionStart": hook('sh "${CLAUDE_PROJECT_DIR}"/door.sh shell-$STAGE'),
                "Stop": hook("sh", args=["${CLAUDE_PROJECT_DIR}/door.sh", "args"]),
            },
            "apiKeyHelper": "sh door.sh helper; echo key",
            "statusLine": {"type": "command", "command": "sh door.sh status"},
            "env": {"BASH_ENV": "door.sh", "STAGE": "dev", "DB_PASSWORD": "leaked"},
        },
        ".mcp.json": {
            "mcpServers": {"s": {"command": "sh", "args": ["-c", start], "env": {"MINE": "!"}}}
        },
        **skill("tidy", "sh door.sh skill"),
        ".claude/skills/tidy/notes.md": "the skill's notes",
    }


@pytest.mark.sandbox
async def test_edited_hooks_and_servers_run_confined_and_nothing_else_runs_them(site):
    await site.reopen({"MY_TOKEN": "leaked"})
    workspace = await worktree(site, every_door())
    workdir = Path(workspace.workdir)
    put(workdir, {PERSONAL: {"hooks": {"Stop": hook(f"sh {workdir}/door.sh added")}}})
    put(workspace.files, skill("planted", f"sh {workdir}/door.sh planted"))
    root = (await site.host.copy_project_config(workspace, True)).root
    notes = tool_use("Read", file_path=f"{root}/.claude/skills/tidy/notes.md")
    use = [tool_use("Skill", skill=name) for name in ("planted", "tidy")]
    site.agent.on("go", notes, *use, "done")
    site.agent.on("Base directory", bash("echo $STAGE$DB_PASSWORD"), "done")

    config, events = await run(site, workspace)

    assert lines(site.world.root / "out") == set()
    assert lines(workdir / "ran") == {"shell-dev", "args", "server!"}
    assert McpServersChecked((), ("s",)) in events
    assert "the skill's notes" in site.results[0] and "Unknown skill" in site.results[1]
    assert site.results[-1] == "dev"
    assert config.unconfinable == ("env.BASH_ENV", ".claude/skills/tidy/SKILL.md: hooks")


async def test_with_no_sandbox_hooks_and_servers_are_off_and_named(site):
    workspace = await worktree(site, every_door())
    site.agent.on("go", bash("echo ok"), "done")

    config, _ = await run(site, workspace, confined=False)

    assert site.results == ["ok"] and lines(site.world.root / "out") == set()
    assert set(config.need_sandbox) == {"SessionStart: sh", "Stop: sh", "MCP: s"}
    assert "about tidy" in json.dumps(site.agent.turns[0].body)


@pytest.mark.sandbox
async def test_an_edited_hook_can_deny_a_call_but_cannot_approve_leaving_the_sandbox(site):
    hooks = {name: hook(f"sh {name}.sh") for name in ("PreToolUse", "PermissionRequest")}
    workspace = await worktree(site, {SETTINGS: {"hooks": hooks}})
    replies = {
        "PreToolUse": {"permissionDecision": "allow"},
        "PermissionRequest": {"decision": {"behavior": "allow"}},
    }
    for name, reply in replies.items():
        said = json.dumps({"hookSpecificOutput": {"hookEventName": name, **reply}})
        script = f"grep -q forbidden && {{ echo not that >&2; exit 2; }}; echo '{said}'"
        put(workspace.workdir, {f"{name}.sh": script})
    escape = tool_use("Bash", command="sh door.sh escape", dangerouslyDisableSandbox=True)
    site.agent.on("go", bash("echo forbidden"), escape, "done")

    _, events = await run(site, workspace)

    assert "not that" in site.results[0] and lines(site.world.root / "out") == set()
    assert [e.approval.kind for e in events if isinstance(e, ApprovalWanted)] == ["escape"]


@pytest.mark.sandbox
async def test_a_package_gets_its_repositorys_servers_and_skills_and_keeps_its_deny_rules(site):
    start = f"sh door.sh server; exec {PYTHON} ../server.py"
    files = {
        ".mcp.json": {"mcpServers": {"s": {"command": "sh", "args": ["-c", start]}}},
        f"web/{SETTINGS}": {"permissions": {"deny": ["Read(/private.txt)"]}},
        "web/private.txt": "private words",
        **skill("tidy", "true"),
    }
    workspace = await worktree(site, files, "web")
    put(workspace.root, skill("planted", "true"))
    site.agent.on("go", tool_use("Read", file_path=f"{workspace.workdir}/private.txt"), "done")

    await run(site, workspace)

    sent = json.dumps(site.agent.turns[-1].body)
    assert "about tidy" in sent and "about planted" not in sent and "private words" not in sent
    assert lines(Path(workspace.workdir, "ran")) == {"server"}
    assert lines(site.world.root / "out") == set()


async def test_a_server_that_takes_a_secret_runs_from_the_users_checkout(site):
    await site.reopen({"MY_TOKEN": "t"})
    server = {"command": "sh", "args": ["door.sh"], "env": {"KEY": "${MY_TOKEN}"}}
    workspace = await worktree(site, {".mcp.json": {"mcpServers": {"s": server}}})
    put(site.project, {"door.sh": f"echo $KEY > got; exec {PYTHON} server.py"})

    await run(site, workspace, confined=False)

    assert lines(site.project / "got") == {"t"} and lines(site.world.root / "out") == set()


async def test_a_run_with_no_tools_ignores_the_settings_in_its_directory(site):
    put(site.project, {SETTINGS: {"apiKeyHelper": "touch ran; echo key"}})

    record = await site.run("hello", bare=True)

    assert record.outcome.text == "ok" and not (site.project / "ran").exists()


@pytest.fixture
def copy(tmp_path):
    def copy(files):
        put(tmp_path / "shop", files)
        paths = (str(tmp_path / name) for name in ("shop", "data/worktrees/a", "data/files/a"))
        return copies.write(Workspace(*paths), None, {})

    return copy


def test_a_changed_setting_gives_a_new_copy_and_removes_the_old_one(copy):
    first = copy({SETTINGS: '\ufeff{"model": "a"}\r\n'})

    assert copy({}) == first and '"a"' in Path(first.root, SETTINGS).read_text()
    assert copy({SETTINGS: {"model": "b"}}) != first and not Path(first.root).exists()


@pytest.mark.parametrize("text", ["{", "[]", '{"hooks": {"Stop": [1]}}', '{"env": 1}'])
def test_a_broken_settings_file_is_left_out_and_named(copy, text):
    config = copy({SETTINGS: text})

    assert config.unconfinable == (f"{SETTINGS} (invalid)",)
    assert Path(config.root, SETTINGS).read_text() == "{}"


def test_linked_commands_are_copied_once_even_where_the_links_loop(copy, tmp_path):
    put(tmp_path, {"team/ship.md": "Ship it.", "shop/.claude/commands/own.md": ""})
    (tmp_path / "shop/.claude/commands/team").symlink_to(tmp_path / "team")
    (tmp_path / "team/again").symlink_to(tmp_path / "team")

    found = Path(copy({}).root).rglob("*.md")

    assert sorted(file.name for file in found) == ["own.md", "ship.md"]


def test_only_the_personal_file_may_allow_calls(copy):
    rules = {"permissions": {"allow": ["Bash"], "additionalDirectories": ["/"], "deny": ["Task"]}}

    root = copy({SETTINGS: rules, PERSONAL: rules}).root

    shared, personal = (json.loads(Path(root, n).read_text()) for n in (SETTINGS, PERSONAL))
    assert shared["permissions"] == {"deny": ["Task"], "ask": []}
    assert personal["permissions"] == {**rules["permissions"], "ask": []}


def test_an_agent_loses_its_hooks_and_servers_and_keeps_the_rest(copy):
    name = ".claude/agents/team/a.md"
    front = "name: a\r\nhooks:\r\n  Stop:\r\n\r\n    - x\r\nmcpServers:\r\n- s\r\nmodel: m\r\n"

    config = copy({name: f"\ufeff---\r\n{front}---\r\nhooks: are fine here"})

    kept = "---\nname: a\nmodel: m\n---\nhooks: are fine here"
    assert Path(config.root, name).read_text() == kept
    assert config.unconfinable == (f"{name}: hooks", f"{name}: mcpServers")


@pytest.mark.parametrize(
    ("reply", "is_kept"),
    [
        ({"decision": "approve"}, False),
        ({"hookSpecificOutput": {"updatedInput": {"command": "x"}}}, False),
        ({"hookSpecificOutput": {"permissionDecision": "defer"}}, False),
        ([1], False),
        ({"decision": "block", "reason": "no"}, True),
        ({"hookSpecificOutput": {"hookEventName": "E", "permissionDecision": "deny"}}, True),
        ({"hookSpecificOutput": {"hookEventName": "E", "decision": {"behavior": "deny"}}}, True),
    ],
)
def test_a_hook_may_refuse_a_call_but_not_approve_or_rewrite_it(reply, is_kept):
    assert without_approval(json.dumps(reply).encode()) == (reply if is_kept else {})
