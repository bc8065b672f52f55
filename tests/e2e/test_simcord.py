"""The same bot against simcord, which has its own rules for limits and interactions."""

from tests.agent import ask, question, said
from tests.rig import until
from tests.simulated import open_thread, shown, simulated


async def test_a_request_is_asked_about_and_answered_with_each_kind_of_control(user):
    user.agent.on("加缓存", ask(question("用哪种？", ("很长的名字" * 30, "SQLite"))))
    user.agent.on("SQLite", ask(question("缓存哪些？", ("商品", "订单"), multi=True)))
    user.agent.on("商品, 订单", ask("多久过期？"))
    user.agent.on("一小时", "好" * 4500 + "完")
    async with simulated(user) as sim:
        await sim.user.slash(sim.channel, "bind", project="shop")
        await shown(sim.channel, "已绑定项目")
        thread = await open_thread(sim, "cache")
        await sim.user.send(thread, "加缓存")
        await sim.user.click(await shown(thread, "用哪种"), label="SQLite")
        await sim.user.select(await shown(thread, "缓存哪些"), ["0", "1"])
        form = await sim.user.click(await shown(thread, "多久过期"), label="其他…")
        await sim.user.submit_modal(form, {"text": "一小时"})
        answer = await shown(thread, "好完")

        assert [file.filename for file in answer.attachments] == ["answer.md"]
        assert [said(t)[0] for t in user.agent.turns] == [
            "加缓存",
            "SQLite",
            "商品, 订单",
            "一小时",
        ]


async def test_chat_is_promoted_to_a_thread_by_its_owner_alone(user):
    async with simulated(user) as sim:
        stranger = sim.guild.add_member(sim.env.create_user("stranger"))
        await sim.user.send(sim.channel, "bind project shop")
        await sim.user.send(sim.channel, "fix the cart")
        answer = await shown(sim.channel, "echo: fix the cart")

        assert (await stranger.click(answer, label="开为迭代")).ephemeral
        assert not sim.channel.threads
        await sim.user.click(answer, label="开为迭代")
        [thread] = await until(lambda: sim.channel.threads)
        await shown(thread, "echo: fix the cart")
        choices = await sim.user.autocomplete(sim.channel, "resume", "iteration", "cart")
        assert [choice["value"][11:] for choice in choices] == ["fix-the-cart"]
