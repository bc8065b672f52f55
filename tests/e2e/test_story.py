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

    def __init__(self, user, codex, language):
        self.user, self.codex, self.language = user, codex, language
        self.request = self("做一个登录页", "Build a login page")
        self.answer = self("用 Redis，因为会话要过期", "Redis, because sessions must expire")

    def __call__(self, zh, en):
        return zh if self.language == "zh" else en

    async def restart(self, **lifetimes):
        self.user.config["lifetimes"] = lifetimes
        self.user.configure()
        await self.user.bot.restart()

    async def bind(self):
        user, channel = self.user, self.user.channel
        await user.start(
            bind=False,
            language=self.language,
            claude={"allowed_tools": ["Bash"]},
            backoff={"first": "1s", "max": "2s"},
            observe={"daily": "", "weekly": ""},
            projects={"shop": {"smoke_check": "grep hashed login.py"}},
        )
        await user.say(channel, self("帮助", "help"), self("还没有绑定项目", "no project yet"))
        await user.say(channel, self("绑定项目 shop", "bind project shop"), "📌")
        helped = await user.say(channel, self("帮助", "help"), self("**常用**", "**Common**"))
        everyday = [line for line in helped.content.splitlines() if line.startswith("- ")]
        assert len(everyday) < 10 and self("完成迭代", "finish iteration") in "".join(everyday)
        assert "!steer" not in helped.content

    async def ask_and_run_out_of_quota(self):
        user, which = self.user, self("会话存在哪里？", "Where do sessions go?")
        user.agent.on(self.request, ask(question(which, ("Redis", "SQLite"))))
        self.thread = user.thread(self("登录页", "Login page"))
        await user.say(self.thread, self.request, which)
        self.name = user.worktrees()[0].name

        user.agent.outage = QUOTA
        await user.say(self.thread, self.answer, "5-hour usage limit")
        await self.restart()
        await user.say(self.thread, self("状态", "status"), " --resume ")

    async def make_a_rule(self):
        rule = self('--fix "改用 pnpm" 别用 `npm install`', '--fix "use pnpm" never `npm install`')
        await self.user.say(self.thread, f"!remember --hard {rule}", "📏")

    async def be_reviewed(self):
        user, fault = self.user, self("密码是明文", "The password is in the clear")
        remarks = {
            "summary": self("读过需求和改动。", "I read the request and the diff."),
            "documents": self("齐全", "complete"),
            "questions": self("问得必要", "needed"),
        }
        rejection = verdict(fault, **remarks)
        self.codex.respond = lambda text: verdict(**remarks) if "+hashed" in text else rejection
        deliver = ours("deliver", tier="T2", summary=self("登录页", "A login page"))
        done = self("登录页做好了，会话存在 Redis。", "The page is done, with sessions in Redis.")
        user.agent.on(self.answer, bash("touch npm-ran; : npm install"), bash(WORK), deliver, done)
        user.agent.on(rejection, bash(MEND), deliver, self("已改为哈希。", "It is hashed now."))
        user.agent.outage = None

        await user.sees(self.thread, self("评审通过", "Review passed"))
        assert not (user.worktrees()[0] / "npm-ran").exists()
        history = [text.strip() for text in user.agent.heard(rejection).history]
        assert history.count(self.request) == history.count(self.answer) == 1

    async def merge(self):
        await self.user.say(self.thread, self("完成迭代", "finish iteration"), "🎉")
        await self.user.sees(self.thread, self("➖ 合并后观察", "➖ Observe"))
        assert (self.user.project / "login.py").read_text() == "hashed = 1\n"
        assert not self.user.git("status", "--porcelain")

    async def go_quiet_and_come_back(self):
        user, more = self.user, self("再加上退出登录", "Add logging out")
        await user.say(self.thread, self("还缺什么？", "What is missing?"))
        await self.restart(session_idle="500ms", thread_idle="2s")
        reset = await user.sees(self.thread, "💤")
        await user.sees(self.thread, "🗄️", reset)
        await until(lambda: self.thread.archived and not user.worktrees(), 60)

        await self.restart()
        await user.say(user.channel, self("列出迭代", "list iterations"), self.name)
        await user.say(user.channel, self("继续", "resume ") + self.name, "📌")
        await user.say(self.thread, more)
        heard = user.agent.heard(more)
        assert said(heard) == [more] and self.request not in heard.history
        assert self.answer in heard.system and (user.worktrees()[0] / "login.py").exists()

    async def look_back(self):
        user, because = self.user, self("因为会话要过期。", "So that sessions expire.")

        def respond(request):
            cited = re.search(rf"(\[#\d+\])[^\[]*{self.answer}", request.texts[-1])
            return f"{because} {cited[1]}" if cited else user.agent(request)

        user.world.model.respond = respond
        why = self("!reflect 为什么选了 Redis？", "!reflect Why did we choose Redis?")
        assert f"<#{self.thread.id}>" in (await user.say(user.channel, why, because)).content
        report = (await user.say(user.channel, "!report", "📊")).content
        assert self("未通过率 **50%**", "rejections **50%**") in report and "**100%**" in report


@pytest.mark.unforked
@pytest.mark.parametrize("language", ["zh", "en"])
async def test_a_week_from_binding_to_the_report(user, codex, language):
    story = Story(user, codex, language)
    try:
        await story.bind()
        await story.ask_and_run_out_of_quota()
        await story.make_a_rule()
        await story.be_reviewed()
        await story.merge()
        await story.go_quiet_and_come_back()
        await story.look_back()
    finally:
        print(user.transcript())

    posted = user.discord.bot_messages(user.channel)
    pinging, quiet = ({m.content[0] for m in posted if bool(m.pinged) is p} for p in (True, False))
    assert pinging >= set("❓⏸🎉") and not pinging & set("📌📏▶🛑🔍🚫↩🚦✅💤🗄📊")
    assert not quiet & set("❓🎉")
    if language == "en":
        assert not re.findall("[一-鿿]+", "".join(message.content for message in posted))
