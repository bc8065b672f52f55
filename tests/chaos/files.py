"""Kills the bot while it changes git and files, in rounds, until enough kills have landed.

Each round has a bot and a project of its own, so that one loss does not cause the next.
"""

import asyncio
import sys
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from itertools import count

from tests.chaos.round import HARMS, STEPS, Round
from tests.released.record import export
from tests.rig import World
from tests.user import UserSetup

AGAIN = 0.6


def run(arguments):
    """Returns the kills by step and by signal, and the cases of each kind of harm."""
    landed, signals = Counter(dict.fromkeys(STEPS, 0)), Counter()
    harm = {kind: [] for kind in HARMS}
    seeds, running = count(arguments.seed), set()
    with ProcessPoolExecutor(arguments.jobs) as pool:
        while running or landed.total() < arguments.kills:
            while (
                len(running) < arguments.jobs
                and landed.total() + len(running) * len(STEPS) < arguments.kills
            ):
                running.add(pool.submit(_play, next(seeds), arguments.patience, arguments.commit))
            ended, running = wait(running, return_when=FIRST_COMPLETED)
            for its_landed, its_signals, its_harm, log in (future.result() for future in ended):
                if not its_landed:
                    sys.exit(f"No kill landed in a whole round: {its_harm}")
                landed.update(its_landed)
                signals.update(its_signals)
                for kind, cases in its_harm.items():
                    harm[kind] += cases
                if arguments.log:
                    arguments.log.write(log)
            print(f"\r{landed.total()} kills", end="", file=sys.stderr)
    return Counter({"kills": landed.total(), **landed, **signals}), harm


def _play(seed, patience, commit):
    async def play():
        async with World() as world:
            user = UserSetup(world)
            if commit:
                user.program = export(commit, world.root / "release")
                user.config["claude"]["allowed_tools"] = ["Bash"]  # it may have no sandbox
            harm = await (one := Round(user, seed, patience, AGAIN)).run()
            told = {
                kind: [f"seed {seed}, after {kill}: {case!r}" for case, kill in cases]
                for kind, cases in harm.items()
            }
            signals = one.killer.signals + one.killer.orphans.followed
            return one.killer.landed, signals, told, f"{user.log()}{user.transcript()}\n"

    return asyncio.run(play())
