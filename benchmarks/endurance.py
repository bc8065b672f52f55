"""Memory and open files over 10,000 scripted turns: `python -m benchmarks.endurance`."""

import asyncio
import gc
import sys
import tempfile
from pathlib import Path

import psutil

from benchmarks.in_process import start_router
from benchmarks.table import Table

TURNS, WARM_UP, PER_THREAD, PAUSE = 10_000, 2_000, 20, 60
MAX_GROWTH = 1.05


def resource_usage():
    gc.collect()
    process = psutil.Process()
    return {
        "Memory, MiB": round(process.memory_info().rss / 2**20, 1),
        "Open files": process.num_fds(),
        "Tasks in the event loop": len(asyncio.all_tasks()),
    }


async def main(root):
    harness = await start_router(root)
    for turn in range(TURNS):
        if turn % PER_THREAD == 0:
            thread = harness.thread(f"work {turn}")
        if turn == WARM_UP:
            early = resource_usage()
        await thread.say(f"request {turn} " + "words " * 30)
        assert harness.host.runs.pop() and thread.posts
        for record in (harness.surface.acknowledged, *harness.surface.posts.values()):
            record.clear()  # or the fakes' records would count as the router's memory
        if turn % PER_THREAD == 0:
            await harness.skip(PAUSE * PER_THREAD)
    table = Table("Measure", f"After {WARM_UP:,} turns", f"After {TURNS:,}", "Goal")
    for name, late in resource_usage().items():
        table.row(name, early[name], late, "within 5%", met=late <= early[name] * MAX_GROWTH)
    await harness.stop()
    return table.has_miss


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(asyncio.run(main(Path(folder))))
