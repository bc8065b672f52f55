"""How often a trial undoes a harmless setting, and how often it catches a harmful one.

The days are made up, from a seeded generator, and judged by the router's own rule. Run it from the
repository's root: `python -m benchmarks.trial`.
"""

import random

from router.features.observe.trial import Day, compare

TRIALS = 1000
RUNS = (20, 20, 20, 20, 20, 6, 6)  # on an average Monday to Sunday
FACTORS = (1, 2, 3, 5)


def poisson(rng: random.Random, mean: float) -> int:
    count, elapsed = 0, rng.expovariate(1)
    while elapsed < mean:
        count, elapsed = count + 1, elapsed + rng.expovariate(1)
    return count


def week(rng: random.Random, events_a_day: float, *, bursts: bool, load: float = 1) -> list[Day]:
    """With `bursts`, each day's rate is multiplied by an exponential draw with mean 1."""
    days, rate = [], events_a_day * len(RUNS) / sum(RUNS)
    for usual in RUNS:
        runs = poisson(rng, usual * load)
        count = poisson(rng, runs * rate * (rng.expovariate(1) if bursts else 1))
        days.append(Day(count, max(runs, count), count))
    return days


def share_undone(
    events_a_day: float, factor: float, *, bursts: bool, load: float = 1, trials: int = TRIALS
) -> float:
    """The change multiplies the rate by `factor`, and the week after has `load` times the work."""
    rng = random.Random(1)
    verdicts = [
        compare(
            week(rng, events_a_day, bursts=bursts),
            week(rng, events_a_day * factor, bursts=bursts, load=load),
        )
        for _ in range(trials)
    ]
    return verdicts.count("worse") / trials


def main() -> None:
    print("| Events a day before | Harmless | Harmless, twice the work | Rate ×2 | ×3 | ×5 |")
    print("| --- " * 6 + "|")
    for bursts in (False, True):
        for events in (0.3, 1, 3):
            shares = [share_undone(events, factor, bursts=bursts) for factor in FACTORS]
            shares.insert(1, share_undone(events, 1, bursts=bursts, load=2))
            cells = " | ".join(f"{share:.1%}" for share in shares)
            print(f"| {events}, {'in bursts' if bursts else 'steady'} | {cells} |")


if __name__ == "__main__":
    main()
