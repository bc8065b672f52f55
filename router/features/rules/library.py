"""Reads and writes the rule files. They are the only copy, and manual edits are never lost."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from router.api import Files, grammar
from router.features.rules.analysis import conflicts
from router.features.rules.rule import (
    KINDS,
    MAX_FILE,
    BrokenRuleError,
    Rule,
    decode,
    parse,
    parse_yaml,
)

log = logging.getLogger(__name__)

FOLDERS = (*KINDS, "meta")
EXPIRED, REMOVED = ".expired", ".removed"
MAX_RULES = 5000
IMMEDIATE = Files()  # writes at once, outside any transaction


class Library:
    """All rules on disk. In the bot, use it inside a transaction and pass it `tx.files`."""

    def __init__(self, root: Path) -> None:
        self.root, self.folder = root, root / "rules"
        self.rules: dict[str, Rule] = {}  # by id
        self.items: dict[str, Rule] = {}  # checklist items, each as a gap rule
        self.broken: dict[str, str] = {}  # what is wrong, by path
        self.version = 0  # rises when a matcher may have changed
        self._cache: dict[Path, tuple[object, list[Rule] | str]] = {}
        self._conflicts: conflicts.Index | None = None  # built when needed, until a refresh
        self._is_in_batch = False
        self._last_number = 0  # of the last new id in this batch

    @contextmanager
    def batch(self) -> Iterator[None]:
        """For many changes in a row: the index is written once, and the files are listed once."""
        self._is_in_batch, self._last_number = True, 0
        try:
            yield
        finally:
            self._is_in_batch = False
        self._write_index()

    def refresh(self) -> None:
        """Read again the files that have changed."""
        self._conflicts = None
        files = [p for folder in FOLDERS for p in _files_in(self.folder / folder, ".md")]
        files += _files_in(self.root / "checklists", ".yaml", ".yml")
        read = {path: self._reread(path) for path in files}
        if read == self._cache:
            return
        self._cache, self.rules, self.items, self.broken = read, {}, {}, {}
        for path, (_, found) in read.items():
            name = str(path.relative_to(self.root))
            if isinstance(found, str):
                self.broken[name] = found
            elif path.parent.name == "checklists":
                self.items |= {item.id: item for item in found}
            elif other := self.rules.get(found[0].id):
                self.broken[name] = f"{other.folder}/{other.stem}.md has the id {other.id} too"
            else:
                self.rules[found[0].id] = found[0]
        self.version += 1
        self._write_index()

    def find(self, name: str) -> Rule | None:
        return self.rules.get(grammar.pick(name, self.rules) or "")

    def conflict(self, new: Rule) -> Rule | None:
        """An existing rule that has this one's id, contradicts it, or is much like it."""
        old = self.rules.get(new.front_matter.id) or self.contradiction(new)
        return old or next(self._conflict_index().alike(new), None)

    def has_copy(self, new: Rule) -> bool:
        """Whether a rule has the same text, matcher and project, and includes its correction."""
        # Placeholders have no text, and differ only in their ids.
        found = self._conflict_index().with_text(new.text) if new.text else [self.rules.get(new.id)]
        fix = new.front_matter.correction_template.strip()
        return any(
            old and _identity(old) == _identity(new) and fix in old.front_matter.correction_template
            for old in found
        )

    def contradiction(self, new: Rule) -> Rule | None:
        """An existing rule that cannot be met together with this one."""
        return next(self._conflict_index().contradicting(new), None)

    def add(self, rule: Rule, files: Files = IMMEDIATE) -> Rule:
        """Write a new rule, keeping its id and file name if they are free."""
        if len(self.rules) >= MAX_RULES:
            raise BrokenRuleError(f"the library is full at {MAX_RULES} rules; remove some")
        if not rule.id or rule.id in self.rules:
            rule = replace(rule.with_fields(id=self._new_id()), stem="")
        stem = rule.stem or f"{rule.id} {rule.title[:24]}"
        path = _free_path(files, self.folder / rule.folder, stem)
        added = self._write(replace(rule.with_fields(id=rule.id), stem=path.stem), files)
        self._write_index()
        return added

    def change(self, rule_id: str, edit: Callable[[Rule], Rule], files: Files) -> Rule | None:
        """Apply `edit` to the rule as it is on disk. None if it is gone or broken by now."""
        if (known := self.rules.get(rule_id)) is None:
            return None
        _, found = self._reread(self._path(known), files)
        if isinstance(found, str) or found[0].id != rule_id:
            return None
        changed = self._write(edit(found[0]), files)
        if _index_line(changed) != _index_line(known):
            self._write_index()
        return changed

    def retire(self, rule: Rule, folder: str, files: Files) -> Path:
        """Move the rule's file to `folder`, and return its new path."""
        files.move(self._path(rule), path := _free_path(files, self.folder / folder, rule.stem))
        del self.rules[rule.id]
        self._cache[self._path(rule)] = (None, [])  # so that the next refresh looks again
        self.version += 1
        self._write_index()
        return path

    def restore_unexpired(self, name: str, folder: str, now: float, files: Files) -> None:
        """Move a file back from the expired rules, unless it has really expired by `now`."""
        path = self.folder / EXPIRED / name
        with suppress(FileNotFoundError, BrokenRuleError):
            if not parse(folder, path.stem, path.read_bytes()).has_expired(now):
                files.move(path, _free_path(files, self.folder / folder, path.stem))

    def _write_index(self) -> None:
        try:
            if self.folder.is_dir() and not self._is_in_batch:
                IMMEDIATE.write(self.folder / "_index.md", index_page(self.rules.values()).encode())
        except OSError as error:  # the rules work without it
            log.warning("the index of rules was not written: %s", error)

    def _conflict_index(self) -> conflicts.Index:
        if self._conflicts is None:
            self._conflicts = conflicts.Index(
                self.rules.values(), lambda rule: self.rules.get(rule.id) is rule
            )
        return self._conflicts

    def _write(self, rule: Rule, files: Files) -> Rule:
        if len(data := rule.to_markdown().encode()) > MAX_FILE:
            raise BrokenRuleError(f"it would be over {MAX_FILE // 1024} KB")
        files.write(path := self._path(rule), data)
        before, self.rules[rule.id] = self.rules.get(rule.id), rule
        self._cache[path] = (_signature(files.current(path)), [rule])  # survives the rename
        if self._conflicts:
            self._conflicts.add(rule)
        if before is None or before.matcher != rule.matcher:
            self.version += 1
        return rule

    def _path(self, rule: Rule) -> Path:
        return self.folder / rule.folder / f"{rule.stem}.md"

    def _new_id(self) -> str:
        """The next id, skipping broken and retired rules, which old messages may still name."""
        if not (self._is_in_batch and self._last_number):
            stems = (path.stem for path in self.folder.glob("*/*.md"))
            used = (re.match(r"r(\d{1,9})\b", name, re.I) for name in (*self.rules, *stems))
            self._last_number = max((int(found[1]) for found in used if found), default=0)
        self._last_number = next(
            n for n in count(self._last_number + 1) if f"r{n}" not in self.rules
        )
        return f"r{self._last_number}"

    def _reread(self, path: Path, files: Files = IMMEDIATE) -> tuple[object, list[Rule] | str]:
        """The file's signature, with its rules or an error message. Cached while unchanged."""
        signature = None
        try:
            signature = _signature(files.current(path))
            if (known := self._cache.get(path)) and known[0] == signature:
                return known
            with files.current(path).open("rb") as file:
                data = file.read(MAX_FILE + 1)
            if path.parent.name == "checklists":
                return signature, parse_checklist(path.stem, data)
            if path.suffix != ".md":
                raise BrokenRuleError("end its name with `.md`, in lower case")
            return signature, [parse(path.parent.name, path.stem, data)]
        except (OSError, BrokenRuleError) as error:
            return signature, str(error)


def parse_checklist(stem: str, data: bytes) -> list[Rule]:
    """Each item of a checklist file, as a gap rule."""
    listed = parse_yaml(decode(data))
    items = listed.get("items")
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise BrokenRuleError("write `items` as a list, each with a `label` and a `check`")
    shared = {key: listed[key] for key in ("level", "project", "match", "paths") if key in listed}
    rules: dict[str, Rule] = {}
    for number, item in enumerate(items, 1):
        text = ": ".join(str(item[key]) for key in ("label", "check") if item.get(key))
        if (name := f"{stem}/{item.get('id') or number}") in rules or not text:
            raise BrokenRuleError(f"item {number} needs a `label`, and an `id` of its own")
        own = {"id": name, "correction_template": item.get("action_on_fail")}
        rules[name] = Rule(
            "gap", {"level": "hard"} | shared | item | own, text, is_checklist_item=True
        )
    return list(rules.values())


def index_page(rules: Iterable[Rule]) -> str:
    lines = ["# Rules\n\nThis page is generated, and changes to it are lost."]
    ordered = sorted(rules, key=lambda r: r.id)
    for folder in FOLDERS:
        if listed := [_index_line(rule) for rule in ordered if rule.folder == folder]:
            lines += [f"\n## {folder}\n", *listed]
    return "\n".join(lines) + "\n"


def file_stem(name: str) -> str:
    return _safe(name)[:55].lstrip("._ ").rstrip() or "rule"


def _free_path(files: Files, folder: Path, name: str) -> Path:
    paths = (folder / f"{file_stem(name)}{f' {n}' if n > 1 else ''}.md" for n in count(1))
    return next(path for path in paths if not files.exists(path))


def _identity(rule: Rule) -> tuple[object, ...]:
    return rule.text, rule.matcher, rule.canon.conditions, rule.front_matter.project


def _index_line(rule: Rule) -> str:
    return f"- [[{rule.folder}/{rule.stem}|{_safe(rule.title)}]] {rule.level_in()}"


def _safe(name: str) -> str:
    """The name without the characters that a file name or a wikilink cannot have."""
    return " ".join(re.sub(r'[\x00-\x1f/\\:*?"<>|#^\[\]`]', " ", name).split())


def _files_in(folder: Path, *suffixes: str) -> list[Path]:
    return sorted(path for path in folder.glob("[!._]*") if path.suffix.lower() in suffixes)


def _signature(path: Path) -> object:
    found = path.stat()
    return found.st_mtime_ns, found.st_size, found.st_ino
