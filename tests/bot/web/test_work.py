"""An iteration's changes and files, read from a real repository."""

import html
import re
from contextlib import asynccontextmanager

import pytest

from bot.web.work import lines
from relay.browsing import documents
from relay.browsing.results import MAX_SCREENSHOTS
from relay.host import HostAwayError
from tests.bot.web.site import SCRIPT, SECRET, serving
from tests.router.features.delivery.shop import COMMIT
from tests.router.harness import DAY

CHANGES, FILES = "/iterations/2/changes", "/iterations/2/files"
FOLDER = "cd features/*/ && mkdir -p deliverables"
PNG = b"\x89PNG\r\n\x1a\n\xff\x00\r\n\n"


@asynccontextmanager
async def opened(shop):
    thread = await shop.open()
    async with serving(shop.harness) as site:
        yield thread, site


def words(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", page)).split())


def changed(page):
    return re.findall(r"<summary>\s*<code>(.*?)</code>", page)


async def workspace_of(shop):
    async with shop.harness.store.transaction() as tx:
        return (await tx.lanes.get(2)).workspace


async def test_the_diff_shows_each_merge_and_what_is_unmerged_also_after_the_archive(shop):
    async with opened(shop) as (thread, site):
        await shop.merge(thread, "echo 'def pay(): pass' > pay.py")
        assert changed(page := await site.text(CHANGES)) == ["pay.py"]
        assert ">def</span>" in page and "Not merged yet" not in page

        await shop.work(thread, "git mv README.md 说明.md")
        (shop.worktree / "draft.txt").write_text("uncommitted\n")
        assert changed(await site.text(CHANGES)) == ["draft.txt", "README.md → 说明.md"]
        assert shop.sh("git status --short", shop.worktree) == "?? draft.txt"

        (shop.worktree / "draft.txt").unlink()
        await shop.harness.skip(4 * DAY)
        assert changed(await site.text(CHANGES)) == ["README.md → 说明.md"]
        assert changed(await site.text(f"{CHANGES}?merge=1")) == ["pay.py"]
        assert not shop.worktree.exists()
        for path in (f"{CHANGES}?merge=2", f"{CHANGES}?file=x", "/iterations/1/changes"):
            assert (await site.fetch(path)).status == 404


@pytest.mark.parametrize(
    "landing",
    [
        "git merge -q --no-ff $b",
        "git merge -q --squash $b && git commit -qm squashed",
        "git cherry-pick $b~2..$b",
        "(cd $w && git merge -q main) && git merge -q --ff-only $b",
    ],
)
async def test_a_merge_shows_all_of_the_iterations_work_and_nobody_elses(shop, landing):
    await shop.work(await shop.open(), f"echo 1 > one && {COMMIT}1 && echo 2 > two")
    workspace = await workspace_of(shop)
    shop.sh(f"echo 3 > theirs && {COMMIT}3; b={workspace.branch} w={workspace.root}; {landing}")

    diff = await shop.harness.host.read_changes(workspace, (shop.sh("git rev-parse main"),))

    assert [file.path for file in diff.files] == ["one", "two"]


async def test_a_merge_that_was_rolled_back_says_so(shop):
    async with opened(shop) as (thread, site):
        await shop.merge(thread, "echo 1 > pay.py")
        await thread.say("!rollback")

        assert "pay.py" not in shop.files()
        assert changed(page := await site.text(CHANGES)) == ["pay.py"] and "rolled back" in page


async def test_unusual_files_are_listed_and_a_link_is_not_followed(shop):
    async with opened(shop) as (thread, site):
        odd = r"""echo 1 > 'a "b"'; printf '\0' > bin; printf '\377\n' > gbk; touch empty"""
        await shop.work(thread, f"{odd}; ln -sf ~/.gitconfig README.md")

        page = await site.text(CHANGES)

        assert changed(page) == ["README.md", "a &#34;b&#34;", "bin", "empty", "gbk"]
        assert "A binary file" in page and "example.invalid" not in page and "?file=" not in page


async def test_secrets_stay_out_of_the_diff_and_markup_stays_text(shop):
    async with opened(shop) as (thread, site):
        key = "echo '-----BEGIN RSA PRIVATE KEY-----' > deploy"
        await shop.work(thread, f"echo PASSWORD=hunter2 | tee .env > secrets.yml; {key}")
        (shop.worktree / "page.html").write_text(f"{SCRIPT}\n{'x' * 990}{SECRET}\n")

        page = await site.text(CHANGES)

        assert changed(page) == ["page.html"] and "passwords: 3" in page
        assert SCRIPT in words(page) and "<script" not in page and "x[secret]" in words(page)
        assert (await site.fetch(f"{CHANGES}?file=.env")).status == 404


async def test_a_large_diff_is_paged_and_says_where_it_is_cut(shop):
    async with opened(shop) as (thread, site):
        await shop.work(thread, "seq 5001 > a; for n in $(seq 10 60); do echo $n > f$n; done")

        first, second = await site.text(CHANGES), await site.text(f"{CHANGES}?page=2")
        assert changed(first) + changed(second) == ["a", *(f"f{n}" for n in range(10, 61))]
        assert ">300<" in first and ">301<" not in first and first.count("?file=") == 1
        whole = await site.text(f"{CHANGES}?file=a")
        assert ">5000<" in whole and ">5001<" not in whole and "first 5000 lines" in whole


async def test_files_are_never_active_content_and_outlast_the_worktree(shop):
    async def check():
        listing = re.findall(r'href="[^"]*/files/(\w+)\?name=([^"]*)"', await site.text(FILES))
        assert listing == [
            ("documents", "REQ.md"),
            *(("deliverables", name) for name in ("report.html", "run.log", "a.png", "fake.png")),
            ("screenshots", "001-phone.png"),
        ]
        assert re.search(r"<h\d>Goal", await site.text(f"{FILES}/documents?name=REQ.md"))
        page = await site.text(f"{FILES}/deliverables?name=report.html")
        assert f"{SCRIPT} [secret]" in words(page) and "<script" not in page
        for name in ("report.html", "fake.png"):
            sent = await site.fetch(f"{FILES}/deliverables/content?name={name}")
            assert sent.content_type == "application/octet-stream" and SECRET not in sent.body
            assert sent.headers["Content-Disposition"].startswith("attachment")
        assert await host.read_document(workspace, "deliverables", "a.png") == PNG
        for name in ("link.md", "token.json", "../../README.md", "/etc/passwd"):
            assert (await site.fetch(f"{FILES}/documents/content?name={name}")).status == 404

    async with opened(shop) as (thread, site):
        private = "ln -s ../../README.md link.md; echo {} > token.json"
        await shop.work(
            thread, f"echo '*.log' > .gitignore; {FOLDER}; echo '# Goal' > REQ.md; {private}"
        )
        workspace, host = await workspace_of(shop), shop.harness.host
        (folder,) = shop.worktree.glob("features/*/deliverables")
        for name in ("report.html", "fake.png", "run.log"):
            (folder / name).write_text(f"{SCRIPT} {SECRET}")
        (folder / "a.png").write_bytes(PNG)
        shop.sh(COMMIT, shop.worktree)
        documents.keep_screenshot(workspace, "phone.png", PNG)
        await check()

        await shop.harness.skip(4 * DAY)
        await check()
        assert not shop.worktree.exists()


async def test_a_listed_file_a_key_and_a_linked_folder_cannot_be_read(shop, tmp_path):
    key = "echo '-----BEGIN RSA PRIVATE KEY-----' > deploy"
    await shop.work(await shop.open(), f"{FOLDER}; echo 1 | tee plan.md > local.cfg; {key}")
    workspace, host = await workspace_of(shop), shop.harness.host
    shop.sh("echo local.cfg > .worktreeinclude")

    assert await host.read_document(workspace, "documents", "plan.md") == b"1\n"
    assert await host.read_document(workspace, "documents", "local.cfg") is None, "listed"
    assert await host.read_document(workspace, "documents", "deploy") is None, "key"

    folder = shop.worktree / "features" / workspace.iteration
    folder.symlink_to(folder.rename(tmp_path / "elsewhere"))
    assert await host.documents(workspace) == (), "linked"


async def test_many_deliverables_hide_no_document(shop, monkeypatch):
    async def names():
        return [found.name for found in await shop.harness.host.documents(workspace)]

    monkeypatch.setattr(documents, "MAX_DOCUMENTS", 3)
    written = "mkdir notes; touch spec.md notes/a.md deliverables/1 deliverables/2 deliverables/3"
    await shop.work(await shop.open(), f"{FOLDER}; rm -f *.md; {written}")
    workspace = await workspace_of(shop)
    assert await names() == ["notes/a.md", "spec.md", "1"]

    await shop.harness.skip(4 * DAY)
    assert not shop.worktree.exists() and await names() == ["notes/a.md", "spec.md", "1"]


async def test_only_the_latest_screenshots_are_kept(shop):
    await shop.work(await shop.open(), "touch a")
    workspace = await workspace_of(shop)
    for _ in range(MAX_SCREENSHOTS + 2):
        documents.keep_screenshot(workspace, "phone.png", PNG)

    names = [found.name for found in await shop.harness.host.documents(workspace)]

    assert names == [f"{n:03}-phone.png" for n in range(MAX_SCREENSHOTS + 2, 2, -1)]


async def test_a_page_says_that_the_machine_is_offline(harness):
    async def away(_workspace):
        raise HostAwayError("gpu")

    async with serving(harness) as site:
        await harness.thread().say("go")
        harness.host.machine.env_fingerprints = away
        for path in (CHANGES, FILES):
            response = await site.fetch(path)
            assert response.status == 503 and "machine is offline" in response.body


def test_a_patchs_lines_keep_their_numbers_and_their_text():
    patch = "@@ -7,3 +9,3 @@ def f():\n a\r\n--- b\n+@@ -1 +1 @@\x0c\n\n\\ No newline at end\n"

    found = lines.of_patch("x.py", patch)

    assert [(one.kind, one.number, "".join(text for _, text in one.tokens)) for one in found] == [
        ("hunk", 0, "def f():"),
        ("same", 9, "a"),
        ("removed", 8, "-- b"),
        ("added", 10, "@@ -1 +1 @@\x0c"),
        ("same", 11, ""),
    ]
