"""Conflicts with the base, and two iterations that both patch the living documents."""

import pytest

from router.features.delivery.notices import DeliveryStatus, Halted
from tests.codex import verdict
from tests.router.features.delivery.shop import COMMIT, MERGED, deliver, halt_reasons

RESOLVE = "git merge main > /dev/null || echo both > README.md"
LIVING = "for f in REQUIREMENTS.md DESIGN.md; do {}; done"
KEEP_BOTH = "git merge main > /dev/null || sed -i '/^[<=>]\\{7\\}/d' REQUIREMENTS.md DESIGN.md"


async def conflicting(shop, reviewer="off"):
    thread = await shop.open(reviewer)
    await shop.work(thread, "echo theirs > README.md")
    shop.sh(f"echo mine > README.md; {COMMIT}")
    return thread


def feature(line, version="1.1"):
    patch = LIVING.format(f"sed -i 's/^Version: .*/Version: {version}/' $f; echo {line} >> $f")
    return f"d=features/$(basename $PWD); echo r > $d/REQ.md; echo d > $d/DF.md; {patch}"


async def test_a_conflict_is_resolved_without_a_tap_and_only_the_result_is_reviewed(shop):
    thread = await conflicting(shop, "claude")
    shop.script_turn(RESOLVE)
    assert (await thread.ask("finish iteration"))[-1:] == MERGED
    prompt = shop.tasks[-1].spec.prompt
    assert prompt.text == "README.md" and "`git merge main`" in prompt.context[0]
    assert len(shop.reviews) == 1 and shop.sh("cat README.md") == "both"


async def test_a_conflict_that_claude_leaves_is_for_the_user_and_no_review_is_paid_for(shop):
    thread = await conflicting(shop, "claude")
    assert (await thread.ask("finish iteration"))[-1] == "Halted.conflict"
    assert len(shop.tasks) == 2 and not shop.reviews and halt_reasons(thread) == ["conflict"]
    shop.script_turn(RESOLVE)
    await thread.press(*thread.last(Halted).actions)
    assert thread.unread()[-1:] == MERGED


async def test_a_conflict_leaves_both_rounds_to_the_review(shop):
    thread = await conflicting(shop, "claude")
    shop.verdicts += [verdict("reject"), verdict("reject")]
    for script in (RESOLVE, "touch a", "touch b"):
        shop.script_turn(script)
    assert (await thread.ask("finish iteration"))[-1:] == MERGED and len(shop.reviews) == 3


@pytest.mark.parametrize(("script", "ending"), [(RESOLVE, "Reviewed"), ("touch a", "Halted")])
async def test_a_review_that_the_user_asked_for_follows_claudes_one_try(shop, script, ending):
    thread = await conflicting(shop, "claude")
    shop.script_turn(script)
    assert (await thread.ask("!review"))[-1].startswith(ending) and len(shop.tasks) == 2


async def test_a_conflict_that_arises_in_the_gates_also_goes_to_claude(shop):
    move_base = f"cd {shop.path}; echo mine > README.md; {COMMIT} || true"
    thread = await shop.open(smoke_check=move_base)
    await shop.work(thread, "echo theirs > README.md")
    shop.script_turn(RESOLVE)
    assert (await thread.ask("finish iteration"))[-1:] == MERGED
    assert shop.sh("cat README.md") == "both" and not thread.all(Halted)
    assert thread.last(DeliveryStatus).merged


@pytest.mark.parametrize(
    ("version", "ending"), [("1.1", "DeliveryStatus.merged"), ("1.0", "Halted.closing")]
)
async def test_two_iterations_that_raise_the_documents_to_one_version_both_land(
    shop, version, ending
):
    shop.sh(LIVING.format("(echo Version: 1.0; seq 5) > $f") + f"; {COMMIT}")
    first = await shop.open()
    await shop.work(first, feature("login"), deliver("T2"))
    second = shop.harness.thread()
    await shop.work(second, feature("search", version), deliver("T2"))
    assert await first.ask("finish iteration") == MERGED
    if version == "1.0":  # the first one's number, merged in, does not count as its own
        await shop.work(second, KEEP_BOTH)
    else:
        shop.script_turn(KEEP_BOTH, deliver("T2"))
    assert (await second.ask("finish iteration"))[-1] == ending
    lines = shop.sh("cat DESIGN.md").splitlines()
    assert lines[0] == "Version: 1.1" and "login" in lines
    assert ("search" in lines) == (version == "1.1")


async def test_what_a_merge_driver_or_a_rename_resolves_is_no_conflict(shop):
    shop.sh(
        f"mkdir d; seq 9 > d/old; echo 1 > d/log; echo log merge=union > d/.gitattributes; {COMMIT}"
    )
    thread = await shop.open()
    await shop.work(thread, "echo 2 >> d/log; echo 10 >> d/old")
    shop.sh(f"echo 3 >> d/log; git mv d/old d/new; {COMMIT}; echo unsaved > README.md")
    assert await thread.ask("finish iteration") == MERGED and len(shop.tasks) == 1
    assert shop.sh("git status --porcelain") == "M README.md"
