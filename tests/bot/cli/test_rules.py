"""`rules import`, and what `doctor` makes of the library."""

import json

from tests.rig import HttpError


async def test_a_folder_is_imported_with_its_conflicts_asked_and_doctor_checks_it(user):
    user.configure(language="en")
    (folder := user.world.home / "canon/rules/ban").mkdir(parents=True)
    for name in "abc":
        (folder / f"{name}.md").write_text(f"---\nlevel: hard\nmatch: npm\n---\n{name * 5}")
    (folder / "bad.md").write_text("---\nlevel: firm\n---\nx")
    done = await user.shell("rules", "import", folder.parents[1], stdin="what\nMerge\n")
    assert done.returncode == 1 and "ban/bad.md" in done.stderr and "not imported: 1" in done.stderr
    [kept] = user.state.glob("rules/ban/*.md")
    assert kept.read_text().endswith("aaaaa\n\nbbbbb\n")

    (folder / "bad.md").rename(kept.with_name("bad.md"))
    user.agent.outage = HttpError(401, "no model is needed")
    findings = json.loads((await user.shell("doctor", "--json")).stdout)["findings"]
    broken, flagged = (f["detail"] for f in findings if f["check"] == "rules")
    assert "bad.md" in broken and "need a look: 1" in flagged
