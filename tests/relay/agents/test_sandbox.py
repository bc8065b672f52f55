"""Claude Code's real sandbox, on files that each test makes."""

import json
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from relay.agents.claude.sandbox.calls import SandboxedCalls
from relay.runs import Answered, ApprovalWanted, Prompt, Provider, Refuse, RunSpec, Sandbox
from relay.sandbox.limits import FileLimits
from relay.workspace import Workspace
from tests import projects
from tests.agent import bash
from tests.relay.conftest import Record
from tests.rig import Reply, tool_use

SECRET = "not-for-the-agent"


async def open_iteration(site, name="login", subdir=""):
    data = site.machine.data_dir / "shop"
    folders = (site.project / subdir, data / "worktrees" / name / subdir, data / "files" / name)
    workspace = Workspace(*map(str, folders), name, f"iteration/{name}", "main", subdir=subdir)
    await site.host.open_workspace(workspace)
    return workspace


async def run(site, workspace, *calls, sandboxed=True, **more):
    """Have the model make these calls as in an iteration, and refuse each that asks."""
    site.agent.on("go", *calls, "done")
    spec = RunSpec(
        workspace.workdir,
        Prompt("go"),
        extra_dirs=(workspace.files,),
        sandbox=Sandbox(workspace) if sandboxed else None,
        project_config=await site.host.copy_project_config(workspace, sandboxed),
        **more,
    )
    record = Record()
    async with site.host.run(spec) as live:
        async for event in live:
            record.events.append(event)
            if isinstance(event, ApprovalWanted):
                await live.send(Refuse(event.id, "refused"))
    return record


def asked(record):
    return [wanted.approval.detail for wanted in record.of(ApprovalWanted)]


def trust(site):
    """Accept Claude Code's trust dialog, without which it ignores a project's allow rules."""
    trusted = {str(site.project): {"hasTrustDialogAccepted": True}}
    projects.write(site.world.home, {".claude.json": json.dumps({"projects": trusted})})


def is_marked(file):
    return Path(file).is_file() and b"# mark" in Path(file).read_bytes()


@pytest.mark.sandbox
@pytest.mark.parametrize("package", ["", "web"])
async def test_a_command_commits_but_writes_only_its_worktree_and_caches(site, package):
    home, git, env = site.world.home, site.project / ".git", site.world.env()
    wider = {
        "sandbox": {"filesystem": {"allowWrite": [f"{home}/.npm"]}},
        "permissions": {"additionalDirectories": [f"{home}/.cache"]},
    }
    projects.add_packages(site.project, env)
    projects.add_submodule(site.project, env)
    projects.commit(site.project / package, env, {".claude/settings.json": json.dumps(wider)}, "x")
    projects.write(home, {".npm/index": "", ".cache/index": ""})
    trust(site)
    other, own = await open_iteration(site, "other"), await open_iteration(site, subdir=package)
    site.git("config", "commit.gpgSign", "true")
    allowed = [f"{own.workdir}/new.py", f"{own.root}/lock", f"{own.data}/caches/new"]
    in_git = (
        "config config.worktree hooks/pre-commit info/attributes index HEAD glab-cli/a remotes/a "
        "modules/vendor/lib/config worktrees/other/HEAD worktrees/login/commondir "
        "worktrees/login/config.worktree worktrees/login/modules/vendor/lib/config commondir"
    )
    denied = [
        *(home / name for name in (".bashrc", ".npm/index", ".cache/index")),
        *(site.project / "README.md", site.world.work / "new", site.machine.data_dir / "new"),
        *(f"{own.root}/.git", f"{own.workdir}/.claude/settings.json", f"{own.files}/new"),
        *(f"{own.data}/sandbox/environment.sh", f"{other.workdir}/README.md"),
        *(git / name for name in in_git.split()),
    ]
    paths = shlex.join(map(str, [*allowed, *denied]))
    commit = "git commit -qm \"$(cat <<'EOF'\nLock\n\nIn a heredoc.\nEOF\n)\""
    record = await run(
        site,
        own,
        bash(f'for file in {paths}; do echo "# mark" >> "$file"; done; mv {git}/worktrees {git}/x'),
        bash(f"git add new.py :/lock && {commit}"),
        bash("ln -s ~/.npm link; echo $npm_config_cache $UV_CACHE_DIR $CARGO_HOME $GOMODCACHE"),
        tool_use("Write", file_path="link/new", content="x"),
    )
    assert [file for file in (*allowed, *denied) if is_marked(file)] == allowed
    assert site.git("log", "-1", "--format=%s", own.branch) == "Lock", site.results
    assert site.results[2].count(f"{own.data}/caches/") == 4
    assert not (home / ".npm/new").exists()
    assert not [detail for detail in asked(record) if "link/new" not in detail]


@pytest.mark.sandbox
@pytest.mark.parametrize("package", ["", "web"])
async def test_a_command_cannot_redirect_the_users_git_but_can_delete_a_branch(site, package):
    projects.add_packages(site.project, site.world.env())
    own, file = await open_iteration(site, subdir=package), site.project / ".git/commondir"
    attempts = f"echo other > {file}; rm -f {file}; echo other > x; mv x {file}"
    await run(
        site,
        own,
        bash(f"({attempts}) 2> /dev/null; cat {file}"),
        bash("git branch spare && git pack-refs --all && git branch -d spare"),
    )
    assert site.results[0].strip() == "./"
    assert "Deleted branch spare" in site.results[1]
    assert not file.exists()


@pytest.mark.sandbox
async def test_only_a_confined_command_has_the_python_environment_activated(site):
    own = await open_iteration(site)
    site.agent.on("part", bash("printenv PATH"), lambda request: request.tool_results[0])
    await run(
        site,
        own,
        bash("mkdir -p .venv/bin && cp /bin/true .venv/bin/pip"),
        bash("command -v pip"),
        tool_use("Bash", command="printenv PATH", dangerouslyDisableSandbox=True),
        tool_use("Agent", description="part", prompt="part", isolation="worktree"),
        allowed=("Bash(printenv PATH)",),
    )
    assert site.results[1].strip() == f"{own.workdir}/.venv/bin/pip"
    for path in (site.results[2], site.results[-1]):  # an escape's, and a subagent's
        assert "/usr/bin" in path and f"{own.workdir}/.venv" not in path


@pytest.mark.sandbox
async def test_neither_a_command_nor_a_file_tool_reads_what_is_private(site):
    home, root = site.world.home, site.world.root
    stores = (
        ".aws/credentials .config/gh/hosts.yml .git-credentials .gnupg/key .ssh/id "
        ".codex/auth.json .claude/.credentials.json .claude/projects/blog/session.jsonl"
    )
    hidden = [
        *(home / name for name in stores.split()),
        *(root / name for name in ("config.toml", "state/router.db", "work/blog/a", "data/blog/a")),
    ]
    projects.write(root, {str(file): SECRET for file in hidden})
    projects.write(home, {".npmrc": f"registry=http://mirror.invalid/\n//m/:_authToken={SECRET}\n"})
    projects.write(home, {".claude/settings.json": json.dumps({"env": {"MY_TOKEN": SECRET}})})
    personal = json.dumps({"env": {"SHOP_API_KEY": SECRET}})
    projects.write(site.project, {".claude/settings.local.json": personal})
    env = {"GH_TOKEN": SECRET, "DATABASE_URL": f"postgres://me:{SECRET}@db/x", "STAGE": "heron"}
    await site.reopen(env, private=(root / "config.toml", root / "state"))
    files = shlex.join(map(str, [*hidden, home / ".npmrc", home / ".claude/settings.json"]))
    reads = (
        hidden[0],
        "link/credentials",
        "~/.codex/auth.json",
        hidden[-1],
        f"{site.project}/../blog/a",
    )
    record = await run(
        site,
        await open_iteration(site),
        bash(f"cat {files} $npm_config_userconfig; env; ln -s ~/.aws link"),
        *(tool_use("Read", file_path=str(file)) for file in reads),
        tool_use("Write", file_path=str(root / "work/blog/new"), content="x"),
        tool_use("Read", file_path=str(site.project / "README.md")),
        allowed=("Read", "Edit"),
    )
    shown, *refusals, readme = site.results
    assert SECRET not in str(site.results) and "rig-dummy-model-key" not in shown
    assert "STAGE=heron" in shown and "registry=http://mirror.invalid/" in shown
    assert ["it is private" in refusal for refusal in refusals] == [True] * 6
    assert "# shop" in readme and not asked(record)


@pytest.mark.sandbox
async def test_subagents_commit_in_worktrees_of_their_own_and_are_merged(site):
    own = await open_iteration(site)
    for part in "ab":
        write = tool_use("Write", file_path=part, content="x")
        site.agent.on(f"part {part}", write, bash(f"git add {part}; git commit -m {part}"), "done")
    swarm = [
        tool_use("Agent", description=p, prompt=f"part {p}", isolation="worktree") for p in "ab"
    ]
    branches = "git branch --list --format='%(refname)' 'worktree-agent-*'"
    merge = bash(f"for branch in $({branches}); do git merge --no-edit $branch; done")
    record = await run(site, own, Reply(swarm), merge)
    assert site.git("ls-tree", "--name-only", own.branch).split() == ["README.md", "a", "b"]
    assert not asked(record)


@pytest.mark.sandbox
async def test_what_leaves_the_sandbox_or_meets_the_users_rule_still_asks(site):
    settings = {
        "sandbox": {"excludedCommands": ["perl *"]},
        "permissions": {"ask": ["Bash(make *)"]},
    }
    projects.write(site.world.home, {".claude/settings.json": json.dumps(settings)})
    calls = [
        tool_use("Bash", command="ls", dangerouslyDisableSandbox=True),
        tool_use("Bash", command="python3 -c 1", dangerouslyDisableSandbox="true"),
        bash("perl -e 1"),
        bash("for i in 1; do make all; done"),
    ]
    own = await open_iteration(site)
    in_plan = (tool_use("EnterPlanMode"), bash('python3 -c \'open("planned", "w")\''))
    record = await run(site, own, *calls, *in_plan)
    assert asked(record)[:4] == [call["input"]["command"] for call in calls]
    assert len(site.results) == 6 and not Path(own.workdir, "planned").exists()


@pytest.mark.sandbox
async def test_git_state_that_ends_during_a_run_gets_no_placeholder(site):
    git = site.project / ".git"
    own, other = await open_iteration(site), await open_iteration(site, "other")
    (git / "MERGE_HEAD").write_text(site.git("rev-parse", "HEAD"))

    def later(_):
        (git / "MERGE_HEAD").unlink(missing_ok=True)
        site.git("worktree", "remove", other.workdir)
        return bash(f"ls {git} {git}/worktrees")

    await run(site, own, later)
    listed = site.results[0].split()
    assert "login" in listed and not {"MERGE_HEAD", "other"} & set(listed)


async def test_with_no_sandbox_only_the_users_own_grants_run_unasked(site):
    shared = json.dumps({"permissions": {"allow": ["Bash(python3 *)"]}})
    projects.commit(site.project, site.world.env(), {".claude/settings.json": shared}, "Allow")
    trust(site)
    calls = map(bash, ("git commit --allow-empty -m x", "python3 -c 1", "perl -e 1"))
    own = await open_iteration(site)
    record = await run(site, own, *calls, sandboxed=False, allowed=("Bash(perl *)",))
    assert asked(record) == ["git commit --allow-empty -m x", "python3 -c 1"]


@pytest.mark.sandbox
async def test_missing_programs_stop_a_sandboxed_run_and_are_named(site):
    tools = site.world.root / "bin"
    tools.mkdir()
    for name in ("git", "sh", "bash"):
        (tools / name).symlink_to(shutil.which(name))
    await site.reopen({"PATH": str(tools)})
    status = await site.host.sandbox_status()
    assert not status.works and status.command.endswith("bubblewrap socat")
    for name in ("bwrap", "socat"):
        (tools / name).symlink_to(shutil.which(name))
    assert (await site.host.sandbox_status()).works

    (tools / "socat").unlink()
    record = await run(site, await open_iteration(site), bash("touch ran"))
    assert record.outcome.cause == "sandbox" and "socat" in record.outcome.detail
    assert not site.agent.turns and not (await site.host.sandbox_status()).works


async def test_a_claude_that_does_not_confirm_its_sandbox_is_stopped(site):
    await site.fake("begin(); result('ran unconfined')")
    own = await open_iteration(site)
    assert (await run(site, own)).outcome.cause == "sandbox"
    assert (await run(site, own, sandboxed=False)).outcome == Answered("ran unconfined")


@pytest.mark.parametrize(
    ("tool", "arguments", "is_refused"),
    [
        ("Grep", {"pattern": "key"}, False),
        ("Grep", {"pattern": "key", "path": ".."}, True),
        ("Grep", {"pattern": "key", "path": "~/.aws"}, True),
        ("Glob", {"pattern": "src/**/*.py"}, False),
        ("Glob", {"pattern": "../.aws/*"}, True),
    ],
)
def test_a_search_may_not_include_a_hidden_path(tmp_path, tool, arguments, is_refused):
    home = tmp_path.resolve()
    calls = SandboxedCalls(FileLimits((home / "shop",), (), (home / ".aws",), {}, home))
    call = {"tool_name": tool, "tool_input": arguments, "cwd": str(home / "shop")}
    assert bool(calls.refusal(call)) == is_refused


@pytest.mark.sandbox
async def test_claude_codes_own_git_runs_nothing_that_a_command_has_written(site):
    own, marks = await open_iteration(site), site.world.home
    site.git("config", "core.hooksPath", ".githooks")
    plant = f"""
        mkdir .githooks; printf '#!/bin/sh\\ntouch {marks}/ran-hook; true' > .githooks/post-checkout
        chmod +x .githooks/post-checkout; cp .githooks/post-checkout .githooks/post-index-change
        cp .githooks/post-checkout .githooks/reference-transaction
        git init inner; echo '* filter=x' > inner/.gitattributes; echo 1 > inner/a
        git -C inner add .; git -C inner -c user.name=a -c user.email=a@b commit -m x
        git add .githooks inner; git commit -m Plant; echo 2 > inner/a
        git -C inner config core.fsmonitor 'touch {marks}/ran-monitor; false'
        git -C inner config filter.x.clean 'touch {marks}/ran-filter; cat'
    """
    redirect = "cp inner/.gitattributes inner/a .; echo gitdir: inner/.git > .git"
    site.agent.on("part", bash(plant), bash(redirect), "done")
    await run(site, own, bash(plant))
    assert site.git("log", "-1", "--format=%s", own.branch) == "Plant", site.results
    await run(site, own, tool_use("Agent", description="a", prompt="part", isolation="worktree"))
    assert "worktreeBranch" in site.results[0]
    assert [mark.name for mark in marks.glob("ran-*")] == []


@pytest.mark.sandbox
async def test_the_model_is_told_of_the_sandbox_once_while_other_work_comes_and_goes(site):
    own = await open_iteration(site)
    await site.host.probe_provider(Provider(), str(site.project))
    first = await run(site, own, bash("ls"))
    await open_iteration(site, "other")
    site.git("fetch", "--quiet", ".")
    await run(site, own, session=first.session)
    assert str(site.agent.turns[-1].body).count("## Bash command sandbox") == 1


@pytest.mark.sandbox
async def test_a_subagent_cannot_write_another_iterations_record_either(site):
    own, head = await open_iteration(site), site.project / ".git/worktrees/other/HEAD"
    await open_iteration(site, "other")
    mark = bash(f"mkdir -p sub; cd sub; echo '# mark' >> {head}")
    site.agent.on("mark it", mark, lambda request: request.tool_results[0])
    subagent = tool_use("Agent", description="Mark", prompt="mark it", isolation="worktree")
    await run(site, own, bash("mkdir sub && cd sub"), mark, subagent)
    assert not is_marked(head) and "Read-only" in site.results[1] and "Read-only" in site.results[2]


@pytest.mark.sandbox
async def test_an_attachment_is_read_and_copied_unasked(site):
    own = await open_iteration(site)
    projects.write(Path(own.files), {"a1/notes.txt": "the notes"})
    file = f"{own.files}/a1/notes.txt"
    record = await run(site, own, tool_use("Read", file_path=file), bash(f"cp {file} . && cat n*"))
    assert not asked(record) and ["the notes" in text for text in site.results] == [True, True]


@pytest.mark.sandbox
async def test_a_command_gets_its_own_venv_although_another_iteration_has_started_since(site):
    other, own = await open_iteration(site, "other"), await open_iteration(site)
    for workspace in (other, own):
        projects.write(Path(workspace.workdir), {".venv/bin/pip": ""})
    site.agent.on("go", bash("echo $VIRTUAL_ENV"), lambda request: request.tool_results[0])
    spec, later = (RunSpec(w.workdir, Prompt("go"), sandbox=Sandbox(w)) for w in (own, other))

    async with site.host.run(spec) as live:
        await site.host.start_ahead(replace(later, linger=60))
        events = [event async for event in live]

    assert events[-1].outcome.text.strip() == f"{own.workdir}/.venv"
