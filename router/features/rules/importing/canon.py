"""Exports and imports rule libraries in Canon's layout, as folders or ZIP files."""

from __future__ import annotations

import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from relay.masking import Mask
from router.api import CORRECTIONS, Files
from router.features.rules.library import (
    EXPIRED,
    FOLDERS,
    IMMEDIATE,
    Library,
    file_stem,
    index_page,
    parse_checklist,
)
from router.features.rules.notices import RulesImported
from router.features.rules.rule import (
    KINDS,
    MAX_FILE,
    BrokenRuleError,
    Rule,
    decode,
    iso_time,
    parse,
)

MAX_ENTRIES, MAX_TOTAL = 20_000, 50 * 1024 * 1024
_RETIRED = (EXPIRED, "dead")

ArchiveEntry = tuple[PurePosixPath, bytes]


class BadArchiveError(ValueError):
    pass


@dataclass
class ImportResult:
    added: list[Rule] = field(default_factory=list)
    conflicts: list[Rule] = field(default_factory=list)  # not written: the user must choose
    same: int = 0
    checklists: int = 0
    broken: dict[str, str] = field(default_factory=dict)

    @property
    def notice(self) -> RulesImported:
        return RulesImported(
            added=len(self.added),
            advisory=sum(rule.is_advisory for rule in self.added),
            same=self.same,
            conflicts=len(self.conflicts),
            checklists=self.checklists,
        )


def export(library: Library, project: str, now: float, mask: Mask) -> bytes | None:
    """A project's rules and the global ones, if there are any, in Canon's documented layout.

    Canon rebuilds what it derives, so those files hold only counts. Secrets are masked here,
    because they cannot be found once they are compressed.
    """
    rules = [rule for rule in library.rules.values() if rule.covers(project)]
    if not (rules or any(item.covers(project) for item in library.items.values())):
        return None
    state = {
        "version": "2.7.2",
        "last_modified": iso_time(now),
        "total_rules": len(rules),
        "total_errors": IMMEDIATE.read(library.root / CORRECTIONS).count(b"\n"),
    }
    # The index and JSON would shorten or escape a secret, which disguises it too.
    rules = [r for r in rules if mask(written := (r.stem, r.fields, r.body)) == written]
    patterns = {
        kind: {r.id: r.fields.get("keywords") or [] for r in rules if r.folder == kind}
        for kind in KINDS
    }
    files = [p for name in (*FOLDERS, *_RETIRED) for p in library.folder.glob(f"{name}/*.md")]
    files += library.root.glob("checklists/*.y*ml")
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(filter(Path.is_file, files)):
            if _is_for(project, path, file_data := path.read_bytes()):
                archive.writestr(mask(path.relative_to(library.root).as_posix()), mask(file_data))
        archive.writestr("rules/_index.md", index_page(rules))
        for name, content in (("state.json", state), ("patterns.json", patterns)):
            archive.writestr(name, json.dumps(content, ensure_ascii=False, indent=1, default=str))
    return data.getvalue()


def _is_for(project: str, path: Path, data: bytes) -> bool:
    """Whether the whole file applies to `project`. A broken one might be another's, so no."""
    try:
        if path.parent.name == "checklists":
            return all(item.covers(project) for item in parse_checklist(path.stem, data))
        return parse("ban", path.stem, data).covers(project)
    except BrokenRuleError:
        return False


def read_zip(data: bytes) -> list[ArchiveEntry]:
    """The rule and checklist files in a ZIP. Its names and stated sizes are not trusted."""
    entries, total = [], 0
    try:
        with zipfile.ZipFile(io.BytesIO(data), metadata_encoding="utf-8") as archive:
            if len(listed := archive.infolist()) > MAX_ENTRIES:
                raise BadArchiveError(f"it has over {MAX_ENTRIES} entries")
            for entry in listed:
                path = PurePosixPath(entry.filename.replace("\\", "/"))
                if _is_wanted(path) and not entry.is_dir():
                    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                        raise BadArchiveError("it is not compressed the usual way (deflate)")
                    with archive.open(entry) as file:
                        entries.append((path, file.read(MAX_FILE + 1)))
                    if (total := total + len(entries[-1][1])) > MAX_TOTAL:
                        raise BadArchiveError(f"it unpacks to over {MAX_TOTAL >> 20} MB")
    except UnicodeDecodeError:
        raise BadArchiveError("its file names are not UTF-8; import the folder instead") from None
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError) as error:
        raise BadArchiveError(str(error)) from None
    return entries


def read_folder(folder: Path) -> Iterator[ArchiveEntry]:
    for pattern in ("*", "*/*", "rules/*/*"):
        for path in sorted(folder.resolve().glob(pattern)):
            if _is_wanted(name := PurePosixPath(*path.parts[-2:])) and path.is_file():
                with path.open("rb") as file:
                    yield name, file.read(MAX_FILE + 1)


def _is_wanted(path: PurePosixPath) -> bool:
    if path.name.startswith((".", "_index")) or "__MACOSX" in path.parts:
        return False
    folder, suffix = path.parent.name.lower(), path.suffix.lower()
    is_rule = suffix == ".md" and folder in (*FOLDERS, *_RETIRED)
    return is_rule or (suffix in (".yaml", ".yml") and folder == "checklists")


def import_entry(library: Library, entry: ArchiveEntry, result: ImportResult, files: Files) -> None:
    """Import one file, and note the outcome in `result`."""
    path, data = entry
    folder = path.parent.name.lower()
    try:
        if folder == "checklists":
            parse_checklist(path.stem, data)
            result.checklists += _copy_file(
                library.root / folder, path.stem, ".yaml", decode(data), files
            )
        elif folder in _RETIRED:
            _copy_file(library.folder / folder, path.stem, ".md", decode(data), files)
        else:
            _import_rule(library, parse(folder, path.stem, data), result, files)
    except BrokenRuleError as error:
        result.broken[f"{folder}/{path.name}"] = str(error)


def _import_rule(library: Library, rule: Rule, result: ImportResult, files: Files) -> None:
    if library.has_copy(rule):
        result.same += 1
    elif rule.id in library.rules or library.conflict(rule):
        result.conflicts.append(rule.with_fields(id=rule.id))
    else:
        result.added.append(library.add(rule, files))


def _copy_file(folder: Path, stem: str, suffix: str, text: str, files: Files) -> bool:
    """Write the file, under another name if its own is taken. False if it is there already."""
    name, checksum = file_stem(stem), zlib.crc32(text.encode())
    for path in (folder / f"{name}{suffix}", folder / f"{name} {checksum:x}{suffix}"):
        if not files.exists(path):
            files.write(path, text.encode())
            return True
        if files.read(path).decode("utf-8-sig", errors="replace") == text:
            break
    return False
