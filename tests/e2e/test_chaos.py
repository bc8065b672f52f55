from tests.chaos.messages import Chaos


async def test_nothing_is_lost_doubled_or_reordered_while_everything_fails_at_random(desk):
    chaos = Chaos(desk, seed=1, patience=90)

    harm = await chaos.run(requests=25, kills=4)

    assert {kind: cases for kind, cases in harm.items() if cases} == {}
    assert (chaos.done["request"], chaos.done["kill"]) == (25, 4)
