"""One user's week, in each language. `pytest -s` prints it as Discord would show it."""

import re

import pytest

from tests.agent import ask, bash, ours, question, said
from tests.codex import verdict
from tests.rig import HttpError, until

QUOTA = HttpError.of(403, "access_terminated_error", "You've reached your 5-hour usage limit")
WORK = (
    "d=$(echo features/*/); echo login > $d/REQ.md; echo sessions > $d/DF.md; "
    "echo 'Version: 1' | tee REQUIREMENTS.md > DESIGN.md; "
    "echo 'plain = 1' > login.py && git add -A && git commit -qm Login"
)
MEND = "echo 'hashed = 1' > login.py && git commit -qam Hash"


class Story:
    """Its methods are the chapters. `self(zh, en)` picks the words of its language."""

    def __init__(self, desk, codex, language):
        self.desk, self.codex, self.language = desk, codex, language
        self.request = self("做一个登录页", "Build a login page")
        self.answer = self("用 Redis，因为会话要过期", "Redis, because sessions must expire")

    def __call__(self, zh, en):
        return zh if self.language == "zh" else en

    async def restart(self, **lifetimes):
        self.desk.config["lifetimes"] = lifetimes
        self.desk.configure()
        await self.desk.bot.restart()

    async def bind(self):
        desk, channel = self.desk, self.desk.channel
        await desk.start(
            bind=False,
            language=self.language,
            claude={"allowed_tools": ["Bash"]},
            backoff={"first": "1s", "max": "2s"},
            observe={"daily": "", "weekly": ""},
            projects={"shop": {"smoke_check": "grep hashed login.py"}},
        )
        await desk.say(channel, self("帮助", "help"), self("还没有绑定项目", "no project yet"))
        await desk.say(channel, self("绑定项目 shop", "bind project shop"), "📌")
        helped = await desk.say(channel, self("帮助", "help"), self("**常用**", "**Every day**"))
        everyday = [line for line in helped.content.splitlines() if line.startswith("- ")]
        assert len(everyday) < 10 and self("完成迭代", "finish iteration") in "".join(everyday)
        assert helped.content.index(everyday[-1]) < helped.content.index("!steer")

    async def ask_and_run_out_of_quota(self):
        desk, which = self.desk, self("会话存在哪里？", "Where do sessions go?")
        desk.agent.on(self.request, ask(question(which, ("Redis", "SQLite"))))
        self.thread = desk.thread(self("登录页", "Login page"))
        await desk.say(self.thread, self.request, which)
        self.name = desk.worktrees()[0].name

        desk.agent.outage = QUOTA
        await desk.say(self.thread, self.answer, "5-hour usage limit")
        await self.restart()
        await desk.say(self.thread, self("状态", "status"), " --resume ")

    async def make_a_rule(self):
        rule = self('--fix "改用 pnpm" 别用 `npm install`', '--fix "use pnpm" never `npm install`')
        await self.desk.say(self.thread, f"!remember --hard {rule}", "📏")

    async def be_reviewed(self):
        desk, fault = self.desk, self("密码是明文", "The password is in the clear")
        remarks = {
            "summary": self("读过需求和改动。", "I read the request and the diff."),
            "documents": self("齐全", "complete"),
            "questions": self("问得必要", "needed"),
        }
        rejection = verdict(fault, **remarks)
        self.codex.respond = lambda text: verdict(**remarks) if "+hashed" in text else rejection
        deliver = ours("deliver", tier="T2", summary=self("登录页", "A login page"))
        done = self("登录页做好了，会话存在 Redis。", "The page is done, with sessions in Redis.")
        desk.agent.on(self.answer, bash("touch npm-ran; : npm install"), bash(WORK), deliver, done)
        desk.agent.on(rejection, bash(MEND), deliver, self("已改为哈希。", "It is hashed now."))
        desk.agent.outage = None

        await desk.sees(self.thread, self("评审通过", "Review passed"))
        assert not (desk.worktrees()[0] / "npm-ran").exists()
        history = [text.strip() for text in desk.agent.heard(rejection).history]
        assert history.count(self.request) == history.count(self.answer) == 1

    async def merge(self):
        await self.desk.say(self.thread, self("完成迭代", "finish iteration"), "🎉")
        await self.desk.sees(self.thread, self("➖ 观察", "➖ Observe"))
        assert (self.desk.project / "login.py").read_text() == "hashed = 1\n"
        assert not self.desk.git("status", "--porcelain")

    async def go_quiet_and_come_back(self):
        desk, more = self.desk, self("再加上退出登录", "Add logging out")
        await desk.say(self.thread, self("还缺什么？", "What is missing?"))
        await self.restart(session_idle="500ms", thread_idle="2s")
        reset = await desk.sees(self.thread, "💤")
        await desk.sees(self.thread, "🗄️", reset)
        await until(lambda: self.thread.archived and not desk.worktrees(), 60)

        await self.restart()
        await desk.say(desk.channel, self("列出迭代", "list iterations"), self.name)
        await desk.say(desk.channel, self("继续", "resume ") + self.name, "📌")
        await desk.say(self.thread, more)
        heard = desk.agent.heard(more)
        assert said(heard) == [more] and self.request not in heard.history
        assert self.answer in heard.system and (desk.worktrees()[0] / "login.py").exists()

    async def look_back(self):
        desk, because = self.desk, self("因为会话要过期。", "So that sessions expire.")

        def respond(request):
            cited = re.search(rf"(\[#\d+\])[^\[]*{self.answer}", request.texts[-1])
            return f"{because} {cited[1]}" if cited else desk.agent(request)

        desk.world.model.respond = respond
        why = self("!reflect 为什么选了 Redis？", "!reflect Why did we choose Redis?")
        assert f"<#{self.thread.id}>" in (await desk.say(desk.channel, why, because)).content
        report = (await desk.say(desk.channel, "!report", "📊")).content
        assert self("驳回率 **50%**", "rejections **50%**") in report and "**100%**" in report


@pytest.mark.parametrize("language", ["zh", "en"])
async def test_a_week_from_binding_to_the_report(desk, codex, language):
    story = Story(desk, codex, language)
    try:
        await story.bind()
        await story.ask_and_run_out_of_quota()
        await story.make_a_rule()
        await story.be_reviewed()
        await story.merge()
        await story.go_quiet_and_come_back()
        await story.look_back()
    finally:
        print(desk.transcript())

    posted = desk.discord.bot_messages(desk.channel)
    pinging, quiet = ({m.content[0] for m in posted if bool(m.pinged) is p} for p in (True, False))
    assert pinging >= set("❓⏸🎉") and not pinging & set("📌📏▶🛑🔍🚫↩✅💤🗄📊")
    assert not quiet & set("❓🎉")
    if language == "en":
        assert not re.findall("[一-鿿]+", "".join(message.content for message in posted))
