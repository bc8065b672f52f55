"""Importing and exporting Canon libraries."""

import base64
import io
import zipfile
from pathlib import PurePosixPath

import pytest
import yaml

from router.features.rules.importing import canon, offline
from router.features.rules.library import Library
from router.features.rules.notices import RuleList, RuleOffered, RulesImported
from router.model.notices import FileSent
from tests.router.features.rules import libraries

CANON = {
    "ban/别 瞎说（一）.md": "---type: gap\nid: b1\ndate: 2026-05-01\nlevel: hard\n"
    "keywords: [npm, 猜]\n"
    "tags:\n  - a\ncorrection_template: |\n  先查\n  再说\nodd: {x: [1]}\n---\n# 名字\n\n不要猜\n",
    "gap/no id.md": "\ufeff---\r\nprotection_paths: ['~/.ssh']\r\n---\r\nback it up\r\n",
    "lazy/empty1.md": "---\nhit_count: 4\n---\n",
    "lazy/empty2.md": "",
    "dead/gone.md": "gone",
    "checklists/c.yaml": "name: c\nitems:\n- {id: 1, label: Docs, check: Written?}",
    "_index.md": "[[x]]",
}


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


async def take(rules, data):
    await rules.say("!import", attachments=(rules.harness.attachment("r.zip", data),))
    return rules.thread.posts[-1].notice


@pytest.mark.parametrize("prefix", ["", "rules/"])
async def test_canons_files_come_in_and_go_out_whole(rules, prefix):
    data = zipped({prefix + name: text for name, text in CANON.items()})
    assert await take(rules, data) == RulesImported(4, 2, 0, 0, 1)
    assert (await rules.rule("b1")).reply == "(?i)npm" and not (await rules.task("npm i"))[0].deny
    assert (await rules.rule("no id")).paths == ("~/.ssh",)
    assert (await rules.rule("empty1")).level == "monitor"

    await rules.say("!export")
    exported = base64.b64decode(rules.thread.last(FileSent).base64)
    archive = zipfile.ZipFile(io.BytesIO(exported))
    assert {"state.json", "patterns.json", "rules/dead/gone.md"} < set(archive.namelist())
    name = "ban/别 瞎说（一）.md"
    was, now = (text.split("---") for text in (CANON[name], archive.read(f"rules/{name}").decode()))
    assert (yaml.safe_load(now[1]), now[2]) == (yaml.safe_load(was[1]), was[2])
    assert await take(rules, exported) == RulesImported(0, 0, 4, 0, 0)


async def test_an_imported_conflict_is_asked_about_once(rules):
    await rules.say("!remember never `npm`")
    data = zipped({"gap/r1.md": "something else"})
    assert (await take(rules, data)).conflict.id == "r1"
    await rules.press(RuleOffered, "both")
    assert await take(rules, data) == RulesImported(0, 0, 1, 0, 0)


async def test_a_zip_can_neither_escape_nor_balloon(rules):
    files = {"../../ban/up.md": "one", f"{rules.root}/out/ban/abs.md": "two", "../x.md": "three"}
    files |= {"ban/big.md": "a" * 1_000_000, "ban/laughs.md": "---\na: &a [1]\nb: [*a]\n---\nx"}
    broken = await take(rules, zipped(files))
    assert [file.file for file in broken.files] == ["ban/big.md", "ban/laughs.md"]
    written = {str(path.relative_to(rules.root)) for path in rules.root.rglob("*.md")}
    assert written == {"rules/_index.md", "rules/ban/up.md", "rules/ban/abs.md"}
    assert (await take(rules, b"no zip")).why == "bad_archive"
    with pytest.raises(canon.BadArchiveError, match="unpacks to over"):
        canon.read_zip(zipped({f"ban/{n}.md": bytes(65_000) for n in range(820)}))


async def test_an_export_holds_only_this_projects_rules_and_the_global_ones(rules):
    for folder in ("ban", ".expired"):
        rules.write(f"rules/{folder}/blog.md", "---\nproject: blog\n---\nblog's launch")
    rules.write("rules/ban/broken.md", "---\nproject: blog\nblog's launch")
    rules.write("checklists/blog.yaml", "project: blog\nitems: [{label: blog's launch}]")
    assert (await rules.say("!export")).why == "none"

    await rules.say("!remember ours")
    await rules.say("!remember --global for everyone")
    exported = await rules.say("!export")
    archive = zipfile.ZipFile(io.BytesIO(base64.b64decode(exported.base64)))
    everything = "".join(name + archive.read(name).decode() for name in archive.namelist())
    assert "ours" in everything and "for everyone" in everything and "blog" not in everything


@pytest.mark.parametrize(
    ("answer", "texts"),
    [(None, ["old"]), ("keep", ["old"]), ("replace", ["new"]), ("both", ["new", "old"])],
)
def test_an_offline_import_settles_a_conflict_as_answered_or_reports_it(tmp_path, answer, texts):
    for text in ("old", "new"):
        entries = canon.read_zip(zipped({f"ban/{text}.md": f"---\nmatch: npm\n---\n{text}"}))
        result = offline.import_library(tmp_path, entries, lambda *_: answer)
    (library := Library(tmp_path)).refresh()
    assert sorted(rule.text for rule in library.rules.values()) == texts
    assert len(result.conflicts) == (answer is None)


def test_the_work_of_an_import_grows_no_faster_than_the_number_of_rules():
    libraries.import_all(libraries.entries(6))  # the first import also loads modules
    assert libraries.calls_to_import(180) < 10.5 * libraries.calls_to_import(18)


def test_a_new_id_in_an_import_skips_those_of_retired_and_imported_rules(tmp_path):
    texts = {"ban/a.md": "r1", "ban/b.md": "r1", "ban/c.md": "r1", ".expired/r7 old.md": "r7"}
    files = [(PurePosixPath(n), f"---\nid: {i}\n---\n{n}".encode()) for n, i in texts.items()]

    result = offline.import_library(tmp_path, files, lambda *_: "both")

    assert [rule.id for rule in result.added] == ["r1", "r8", "r9"]
    assert (tmp_path / "rules/_index.md").read_text().count("[[") == 3


async def test_no_file_of_an_export_holds_a_secret_or_the_start_of_one(rules):
    secret = "correct-horse-battery-staple"
    rules.harness.router.app.mask.add([secret])
    for n in range(0, 240, 20):  # the index shortens a long text
        text = f"---\nid: r{n}\nkeywords: [x {secret}]\n---\n{'x' * n} {secret}"
        rules.write(f"rules/ban/{n} {secret}.md", text)
    rules.write("checklists/c.yaml", f"items: [{{label: use {secret}}}]")

    exported = await rules.say("!export")

    archive = zipfile.ZipFile(io.BytesIO(base64.b64decode(exported.base64)))
    everything = "".join(name + archive.read(name).decode() for name in archive.namelist())
    assert "use [secret]" in everything and "correct" not in everything


async def test_the_list_of_rules_has_a_button_for_the_drafts_that_wait(rules):
    await rules.say("!remember never `npm`")
    assert (await rules.say("!rules")).actions == ()
    await take(rules, zipped({"gap/r1.md": "something else"}))

    await rules.thread.press(*(await rules.say("!rules")).actions)

    assert rules.thread.last(RuleList).why == "drafts"
