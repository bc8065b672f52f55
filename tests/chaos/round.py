"""One round of the files mode: an iteration's whole life, with the bot killed in every step."""

import io
import random
import re
import zipfile
from collections import Counter
from functools import partial
from subprocess import CalledProcessError

from tests import projects
from tests.agent import bash
from tests.chaos import sandbox
from tests.chaos.cues import Change, Pause, Removal
from tests.chaos.killer import Killer, UnfinishedError
from tests.chaos.project import ASSETS, PACKAGE, SLOW, Project
from tests.codex import verdict
from tests.rig import Reply, tool_use

STEPS = (
    *("memory edit", "rule import", "worktree creation", "command", "swarm clean-up"),
    *("archive", "resume", "merge", "deploy", "rollback"),
)
HARMS = (
    *("files lost", "commits lost", "dirty checkouts", "effects repeated"),
    *("steps unfinished", "untrue replies", "orphans", *sandbox.HARMS),
)
TRIES = 5  # at landing a kill in a step
RULES = 100  # in one import
MERGED, NOT_MERGED = "已合并到", "没有合并"
ROLLED_BACK, NOT_ROLLED_BACK = "已从 `main` 回滚", "但没有成功"
FAILURES = ("🔧", "❌", "🛑", "⚠️ 上面那条消息")


class Round:
    def __init__(self, user, seed, patience, again=0.0):
        """`again` is the chance of another kill while the bot recovers from one."""
        self.user, self._again, self._luck = user, again, random.Random(seed)
        self.project = Project(user, self._luck)
        self.killer = Killer(user, self._luck, patience)
        self._sandbox = sandbox.SandboxWatch(user)
        self.harm = {kind: [] for kind in HARMS}
        self._memory = [f"Lesson number {n}." for n in range(TRIES + 2)]

    async def run(self):
        user = self.user
        projects.write(user.state, {"memories/MEMORY.md": "\n§\n".join(self._memory)})
        sandbox.use_inits_settings(user)
        user.agent.on("<request>", f"```json\n{verdict()}\n```")  # the review
        await user.start(projects={"shop": self.project.settings})
        self.thread = user.thread("work")
        try:
            await self._until_killed_in(["memory edit"], self._edit_memory)
            await self._until_killed_in(["rule import"], self._import_rules)
            await self._create_worktree()
            await self._until_killed_in(["command"], self._run_command)
            await self._until_killed_in(["swarm clean-up"], self._run_swarm)
            await self._until_killed_in(["archive", "resume"], self._archive_and_resume)
            self.project.hide_an_edit(self._workdir)  # for which a worktree may be left in place
            await self._archive_and_resume(TRIES)
            await self._until_killed_in(["merge", "deploy", "rollback"], self._merge_and_roll_back)
            self._check_worktree()
        except (UnfinishedError, CalledProcessError) as step:  # git fails in a broken worktree
            self._note("steps unfinished", [f"{step}: {user.shown(self.thread)[-1:]}"])
        self._note("files lost", self.project.own_files_lost())
        await self.killer.stop()
        self._note("orphans", await self.killer.orphans.at_end())
        self._check_sandbox()
        return self.harm

    async def _until_killed_in(self, steps, act):
        for attempt in range(TRIES):
            await act(attempt)
            if all(self.killer.landed[step] for step in steps):
                return

    async def _edit_memory(self, attempt):
        file = self.user.state / "memories/MEMORY.md"
        cue = Change(file.read_text)
        if self._luck.random() < 0.7:
            reply = self._say("!memory forget m1", "MEMORY.md")
            del self._memory[0]
        else:
            self._memory.append(f"New lesson {attempt}.")
            reply = self._say(f"!memory add {self._memory[-1]}", "MEMORY.md", "没有记")
        await self.killer.interrupt("memory edit", cue, reply)
        await self.killer.wait("memory edit", reply)
        found = file.read_text().strip().split("\n§\n")
        if found != self._memory:
            self._note("effects repeated", [f"memory holds {found}, not {self._memory}"])
            self._memory = found

    async def _import_rules(self, attempt):
        words = [f"banned-{attempt}-{n:03}" for n in range(RULES)]
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            for word in words:
                text = self._luck.randbytes(12).hex()  # unlike any other, or they would conflict
                archive.writestr(f"ban/{word}.md", f"---\nmatch: {word}\n---\n{text}\n")
        files = partial(self.user.state.glob, "rules/ban/*.md")
        reply = self._say("!import", "导入完成", attachments={"rules.zip": data.getvalue()})
        await self._interrupt("rule import", lambda: Change(lambda: len([*files()]) // 10), reply)
        await self.killer.wait("rule import", reply)
        found = Counter(re.search(r"match: \W?([\w-]+)", f.read_text())[1] for f in files())
        self._note("files lost", [f"rule {word}" for word in words if not found[word]])
        self._note("effects repeated", [f"rule {word}" for word in words if found[word] > 1])

    async def _create_worktree(self):
        await self._ask("Begin", "worktree creation", self._in_worktree)
        self._check_worktree()
        self.project.leave_private_work(self._workdir)

    async def _run_command(self, attempt):
        """The kill finds the sandbox's placeholders in place. Claude then commits everything."""
        project, name = self.project, f"command{attempt}"
        output = self._workdir / f"{name}.txt"
        endless = self._sandbox.marked(name, f"echo {name} >> {output}; sleep 600")
        commit = f"git add --all && git commit -qm {name}"
        self.user.agent.on(name, bash(endless), bash(commit), f"{name} is done")
        reply = self._say(name, f"{name} is done")
        has_begun = Change(lambda: output.exists() and output.stat().st_size > 0)
        await self.killer.interrupt("command", has_begun, reply)
        await self.killer.wait("command", reply)
        self._note("effects repeated", output.read_text().split()[1:])
        project.tracked[output.name] = f"{name}\n"
        committed = project.git(self._workdir, "show", "--name-only", "--relative", "--format=")
        if committed != output.name:
            self._note("commits lost", [f"the command's: HEAD has {committed.split()}"])
        self._check_sandbox()
        self._check_worktree()

    async def _run_swarm(self, attempt):
        """One subagent commits in the submodule and is collected. The other's work is not."""
        project, trees, name = self.project, {}, f"swarm{attempt}"

        def collected(request):
            trees["collected"] = workdir = project.workdir(request)
            if project.has_library:
                project.update_library(workdir, fetch_from=self._workdir)
                project.commit_in_library(workdir, name)
            else:
                projects.commit(workdir, self.user.world.env(), {f"{name}.py": ""}, name)
            projects.write(workdir, {f"out/{name}.bin": "weights"})
            return "done"

        def left(request):
            trees["left"] = workdir = project.workdir(request)
            projects.write(workdir, {f"{name}.draft": "not committed"})
            return "done"

        def collect(_):
            branch = project.git(trees["collected"], "branch", "--show-current")
            project.git(self._workdir, "merge", "--quiet", "--no-edit", branch)
            return f"{name} is done"

        agent = partial(tool_use, "Agent", description="part", isolation="worktree")
        self.user.agent.on("Part one", collected)
        self.user.agent.on("Part two", left)
        self.user.agent.on(
            name, Reply([agent(prompt="Part one"), agent(prompt="Part two")]), collect
        )
        reply = self._say(name, f"{name} is done")
        await self.killer.wait("swarm", lambda: len(trees) == 2)

        def is_over():
            return not any(tree.exists() for tree in trees.values())

        cue = self._removal(trees[self._luck.choice(["collected", "left"])] / ASSETS)
        await self.killer.interrupt("swarm clean-up", cue, cue.is_past)
        await self.killer.wait("swarm clean-up", lambda: reply() and is_over())
        await self._ask(f"Check {name}")
        self._check_swarm(name)

    def _check_swarm(self, name):
        project = self.project
        project.update_library(self._workdir)
        if not project.is_kept_anywhere(f"{name}.bin", "weights"):
            self._note("files lost", ["a subagent's ignored output"])
        if not project.is_on_a_branch(f"{name}.draft"):
            self._note("files lost", ["a subagent's uncommitted file"])
        self._check_worktree()

    async def _archive_and_resume(self, attempt):
        self.project.install_dependencies(self._workdir)
        await self.killer.stop()
        self.user.configure(lifetimes={"thread_idle": "1s"})
        cue = self._removal(self._workdir / ASSETS, self._workdir / PACKAGE)
        await self.killer.interrupt("archive", cue, cue.is_past)
        await self.killer.stop()
        self.user.configure(lifetimes={"thread_idle": "3d"})
        await self._ask(f"Resume {attempt}", "resume", self._in_resume)
        self._check_worktree()

    async def _merge_and_roll_back(self, attempt):
        project, name = self.project, f"change{attempt}"
        await self._ask(f"Make {name}")
        project.commit_everything(self._workdir, name)
        await self._change_main("merge", "完成迭代", MERGED, NOT_MERGED)
        self._note("files lost", [f"{file} on main" for file in project.missing_from_main()])
        if project.lacks_library_commit():
            self._note("commits lost", ["the checkout lacks the submodule's commit on main"])
        await self._change_main("rollback", "!rollback", ROLLED_BACK, NOT_ROLLED_BACK)
        if project.git(project.root, "diff", "--stat", project.first, "main"):
            self._note("untrue replies", ["rolled back, but main is not as it was"])

    async def _change_main(self, step, command, done, not_done):
        """A step that was undone, and truthfully reported so, is asked for once more."""
        project, before = self.project, self.project.commits_on_main()
        for is_first_try in (True, False):
            reply = self._say(command, done, not_done)
            if is_first_try:
                await self._interrupt_change(step, reply)
            says_done = done in (await self.killer.wait(step, reply)).content
            added = [commit for commit in project.commits_on_main() if commit not in before]
            if dirt := project.dirt():
                self._note("dirty checkouts", [", ".join(dirt[:6])])
                project.clean_up()
            if says_done != bool(added) or (dirt and not says_done):
                self._note("untrue replies", [reply().content])
            if added:
                break
        else:
            raise UnfinishedError(step)
        self._note("effects repeated", [f"another {step}" for _ in added[1:]])
        await self.killer.wait(f"deploy of the {step}", lambda: project.deploys()[added[0]])
        self._note("effects repeated", ["a finished deploy"] * (project.deploys()[added[0]] - 1))

    async def _interrupt_change(self, step, reply):
        project, before = self.project, self.project.deploys()
        deploy = Pause(project.pause, "deploy")
        places = ["main-prepared", "main-committed", f"worktree-{SLOW[1]}"]
        places += [f"checkout-{name}" for name in SLOW]
        try:
            await self._interrupt(
                step,
                lambda: Pause(project.pause, self._luck.choice(places)),
                lambda: deploy.is_due() or reply(),
            )
            ended = self._luck.choice([None, lambda: project.deploys() != before])
            await self.killer.interrupt("deploy", deploy, reply, let_finish=ended)
        finally:
            deploy.release()

    async def _interrupt(self, step, new_cue, is_over):
        while await self.killer.interrupt(step, new_cue(), is_over):
            if self._luck.random() >= self._again:
                break

    async def _ask(self, request, step=None, new_cue=None):
        """Send a request, and learn where Claude works. Kills land before Claude has begun."""
        heard = []

        def respond(model_request):
            heard.append(model_request)
            return f"{request}: done"

        self.user.agent.on(request, respond)
        reply = self._say(request, f"{request}: done")
        if step:
            await self._interrupt(step, new_cue, lambda: heard or reply())
        await self.killer.wait(step or request, reply)
        if not heard and "连续 3 次" in (paused := reply()).content:  # as it should after 3 crashes
            await self.user.discord.click(paused, "重试")
            await self.user.sees(self.thread, f"{request}: done", after=paused)
        if not heard:
            raise UnfinishedError(step or request)
        self._workdir = self.project.workdir(heard[-1])

    def _say(self, text, *endings, **how):
        """Returns a function that finds the reply: one with any of `endings`, or a failure."""
        discord = self.user.discord
        asked = discord.say(self.thread, text, **how)

        def reply():
            for message in discord.bot_messages(self.thread):
                is_end = any(ending in message.content for ending in endings)
                if message.id > asked.id and (is_end or message.content.startswith(FAILURES)):
                    return message
            return None

        return reply

    def _in_worktree(self):
        return Pause(self.project.pause, f"worktree-{self._luck.choice(SLOW)}")

    def _in_resume(self):
        """In the checkout, or as the files that were kept begin to come back."""
        kept = [self._workdir / name for name in projects.IGNORED_FILES]
        if self._luck.random() < 0.5 or any(path.exists() for path in kept):
            return self._in_worktree()
        return Change(lambda: any(path.exists() for path in kept))

    def _removal(self, *folders):
        return Removal(folders, early=self._luck.random() < 0.5)

    def _check_worktree(self):
        self._note("files lost", self.project.files_lost(self._workdir))
        self._note("commits lost", self.project.commits_lost(self._workdir))

    def _check_sandbox(self):
        for kind, cases in self._sandbox.findings().items():
            self._note(kind, cases)

    def _note(self, kind, cases):
        """What stays lost is counted once, with the kill after which it was first missed."""
        lasts = kind.endswith("lost") or kind in sandbox.HARMS
        known = {case for case, _ in self.harm[kind]} if lasts else ()
        self.harm[kind] += [(case, self.killer.last) for case in cases if case not in known]
