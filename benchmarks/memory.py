"""How long a search takes, and how much a reflection gives the model to read.

The router and its database are real. The records are made up, from a seeded generator, and the
model is a script. Run it from the repository's root: `python -m benchmarks.memory`.
"""

import asyncio
import random
import re
import statistics
import tempfile
import time
from itertools import accumulate
from pathlib import Path

from relay.runs import Answered, RunSpec
from router.features.memory import history
from router.features.memory.backend import MAX_MODEL
from tests.router.features.memory.memory_harness import MemoryHarness
from tests.router.harness import RouterHarness

SIZES, REPEATS = (8_000, 100_000), 9
QUESTION = "为什么选了 Redis？"
_COMMON = "的 the 测试 test 了 to 登录 tests 缓存 and 修改 fix 一个 in 用户 is 接口 it 问题 a"
SEARCHES = {
    "a rare word": "redis",
    "no match": "zebra7",
    "a common Chinese word": "测试",
    "the commonest character": "的",
    "the commonest English word": "the",
    "one letter": "t",
    "mixed, rare and common": "缓存 redis",
    "eight common words": "the test to and 的 测试 登录 缓存",
    "common words, never together": "the test 的 测试 zebra7",
}
_UNCOMPACTED = "SELECT 1 FROM marks WHERE id = 'memory:uncompacted' AND value"


class TextGenerator:
    """Records of 20 to 100 words, half of them Chinese, whose frequencies follow Zipf's law."""

    def __init__(self) -> None:
        self._random = pick = random.Random(7)
        han = [chr(0x4E00 + n) for n in range(3000)]
        self._words = _COMMON.split()
        for _ in range(10_000):
            self._words.append("".join(pick.choices(han, k=2)))
            self._words.append("".join(pick.choices("abcdefghilmnoprstu", k=pick.randint(3, 9))))
        self._words = [f" {word} " if word.isascii() else word for word in self._words]
        self._weights = list(accumulate(1 / rank for rank in range(1, len(self._words) + 1)))

    def record(self) -> str:
        pick = self._random
        words = pick.choices(self._words, cum_weights=self._weights, k=pick.randint(20, 100))
        return "".join(words) + " Redis" * (pick.random() < 0.01)


async def time_searches(memory: MemoryHarness) -> None:
    app = memory.harness.router.app
    for name, typed in SEARCHES.items():
        times = []
        for _ in range(REPEATS):
            began = time.process_time()
            await history.search(app, "shop", typed, history.EXCERPT)
            times.append(1000 * (time.process_time() - began))
        print(f"  {statistics.median(times):6.1f} ms  {name}: {typed}")


async def time_deletion(memory: MemoryHarness) -> None:
    """By the wall clock, with a search every 50 ms until the index has been compacted."""
    harness, waits = memory.harness, []

    async def keep_searching() -> None:
        while True:
            await asyncio.sleep(0.05)
            asked = time.perf_counter()
            await history.search(harness.router.app, "shop", "redis", history.EXCERPT)
            waits.append(time.perf_counter() - asked)

    message = await memory.channel.say("visit zanzibar")
    await history.index(harness.router.app)
    began, searching = time.perf_counter(), asyncio.create_task(keep_searching())
    await harness.router.amend(memory.channel.id, message.id, None)
    while len(waits) < REPEATS or await harness.rows(_UNCOMPACTED):
        await asyncio.sleep(0.1)
    searching.cancel()
    took, size = time.perf_counter() - began, harness.database.stat().st_size / 1e6
    print(f"  a deletion: {took:.1f} s, the slowest search {max(waits):.2f} s; {size:.0f} MB")


async def size_inputs(memory: MemoryHarness) -> None:
    async def show(name: str, options: str = "") -> None:
        await memory.reply(f"!reflect {options} {QUESTION}")
        spec = memory.reflections[-1]
        size = len(spec.system + spec.prompt.text + "".join(spec.prompt.context))
        print(f"  {size:6} characters  {name}")

    for budget in ("low", "mid", "high"):
        await show(f"records, {budget}", budget)
    usual_answer = memory.host.unscripted
    for length in (1000, MAX_MODEL):

        def summary(spec: RunSpec, length: int = length) -> list[Answered]:
            return [Answered(re.findall(r"\[#\d+\]", spec.prompt.context[0])[0].ljust(length, "x"))]

        memory.host.unscripted = summary
        await memory.reply("!mental add redis")
        await show(f"a mental model of {length} characters, mid")
    memory.host.unscripted = usual_answer


async def main(directory: Path) -> None:
    memory, generator, count = (
        MemoryHarness(RouterHarness(directory), directory),
        TextGenerator(),
        0,
    )
    await memory.harness.start()
    await memory.channel.say("bind project shop")
    for size in SIZES:
        texts = [generator.record() for _ in range(size - count)]
        await memory.add_events(*texts)
        began = time.process_time()
        await history.index(memory.harness.router.app)
        each = 1000 * (time.process_time() - began) / len(texts)
        length, count = statistics.mean(map(len, texts)), size
        print(f"{size} records of {length:.0f} characters, indexed in {each:.2f} ms each")
        await time_searches(memory)
        await time_deletion(memory)
        if size == SIZES[0]:
            await size_inputs(memory)
    await memory.harness.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder)))
