"""Layouts for `!diff`, made for a phone: short rows, and one file's patch to a message."""

from __future__ import annotations

import re
from collections.abc import Iterable

from bot.render import markdown
from bot.render.catalogue import Catalogue
from bot.render.messages import Control, File, RenderedMessage, button, lay_out, menu
from relay import patches
from router.api import Action, DiffShown, FileDiffShown

FILES_LISTED = 15
MENU_SIZE = 25
# In characters.
MAX_PATH = 60
SHORT_PATCH = 1200  # as much of a patch as comes with the list of files
FILE_PATCH = 3400  # as much as is shown of one file

_HEADER = re.compile(r"(?m)^(diff --git |index |--- |\+\+\+ ).*\n?")


@lay_out.register
def _listing(notice: DiffShown, translate: Catalogue) -> RenderedMessage:
    files, turn = notice.files, notice.turn
    added, removed = sum(f.added for f in files), sum(f.removed for f in files)
    shown = _first_patches(notice, translate)
    text = translate(
        "Changes.text",
        scope=_scope(turn, translate),
        totals=_totals(len(files), added, removed, translate) if files else "",
        rows="\n".join(_row(n, f, translate) for n, f in enumerate(files[:FILES_LISTED], 1))
        or markdown.block(notice.stat),
        more=max(0, len(files) - FILES_LISTED),
        patches="\n".join(shown),
    )
    controls = []
    if len(shown) < len(files):
        verb = "next_file" if shown else "first_file"
        controls.append(button(Action(verb, turn, len(shown) + 1), translate))
    if turn or notice.last_turn:
        other = Action("all_changes", 0) if turn else Action("turn_changes", notice.last_turn)
        controls.append(button(other, translate))
    if len(shown) < len(files) > 1:
        controls.append(_files(enumerate((f.path for f in files[:MENU_SIZE]), 1), turn, translate))
    whole = File("changes.diff", f"{notice.patch}\n".encode())
    cut = translate("row.files_cut", count=notice.files_cut)
    return RenderedMessage(text, cut, tuple(controls), (whole,))


@lay_out.register
def _one_file(notice: FileDiffShown, translate: Catalogue) -> RenderedMessage:
    body, turn = _hunks(notice.patch), notice.turn
    text = translate(
        "FileChanges.text",
        row=_row(notice.number, notice.file, translate),
        patch=markdown.block(markdown.clip(body, FILE_PATCH), "diff"),
    )
    is_cut = markdown.width(body) > FILE_PATCH
    footer = translate(
        "FileChanges.cut" if is_cut else "FileChanges.whole",
        scope=_scope(turn, translate),
        place=f"{notice.number}/{notice.count}",
    )
    controls = []
    if notice.number < notice.count:
        controls.append(button(Action("next_file", turn, notice.number + 1), translate))
    if len(notice.nearby) > 1:
        controls.append(_files(enumerate(notice.nearby, notice.first_nearby), turn, translate))
    files = (File("file.diff", notice.patch.encode()),) if is_cut else ()
    return RenderedMessage(text, footer, tuple(controls), files)


def _totals(files: int, added: int, removed: int, translate: Catalogue) -> str:
    key = "Changes.one_file" if files == 1 else "Changes.files"
    return translate(key, files=files, counts=f"+{added} −{removed}")


def _first_patches(notice: DiffShown, translate: Catalogue) -> list[str]:
    """The patches of as many of the first files as fit whole beside the list."""
    shown, room = [], SHORT_PATCH
    for file, patch in zip(notice.files, patches.by_file(notice.patch), strict=False):
        name = markdown.code(_short(file.path)) if len(notice.files) > 1 else ""
        text = translate("FileChanges.text", row=name, patch=markdown.block(_hunks(patch), "diff"))
        if (room := room - markdown.width(text)) < 0:
            break
        shown.append(text)
    return shown


def _hunks(patch: str) -> str:
    """A file's patch without the lines of its header that only repeat its name."""
    header, mark, hunks = patch.partition("\n@@")
    return (_HEADER.sub("", header + mark) + hunks).strip("\n")


def _row(number: int, file: patches.FileChange, translate: Catalogue) -> str:
    names = (markdown.code(_short(name)) for name in (file.renamed_from, file.path) if name)
    counts = translate("Changes.binary") if file.is_binary else f"+{file.added} −{file.removed}"
    return f"**{number}** {' → '.join(names)} {counts}"


def _files(choices: Iterable[tuple[int, str]], turn: int, translate: Catalogue) -> Control:
    items = [Control(f"{n} {_short(path)}", Action("show_file", turn, n)) for n, path in choices]
    return menu(translate("button.show_file"), items)


def _scope(turn: int, translate: Catalogue) -> str:
    return translate("Changes.turn", turn=turn) or translate("Changes.iteration")


def _short(path: str) -> str:
    """The end of a long path, which says more than its start."""
    return path if len(path) <= MAX_PATH else f"…{path[1 - MAX_PATH :]}"
