"""Rule libraries of any size, and the work of importing one."""

import cProfile
import pstats
import random
import string
import tempfile
from pathlib import Path, PurePosixPath

from router.features.rules import drafts, patterns
from router.features.rules.importing import offline


def entries(count):
    """Bans of five forms and required steps, all different. Every tenth repeats another's id."""
    letters = random.Random(1)

    def word():
        return "".join(letters.choices(string.ascii_lowercase, k=6))

    found = []
    for n in range(count):
        kind, fields = [
            ("ban", {"match": patterns.literal(f"{word()} --force")}),
            ("ban", {"match": rf"(curl|wget)\s.*{word()}\.(com|net)"}),
            ("ban", {"match": rf"\b{word()}\b|\b{word()}\b"}),
            ("ban", {"paths": [f"src/{word()}/**/*.sql", f"*.{word()}"]}),
            ("ban", {"match": rf"{word()}\s*=", "paths": ["*.py"]}),
            ("gap", {"require": patterns.literal(f"make {word()}")}),
        ][n % 6]
        text = f"Mind the {word()} {word()} in {word()}"
        rule = drafts.new_rule(kind, text, 0, id=f"r{n - (n % 10 == 9)}", **fields)
        found.append((PurePosixPath(kind, f"rule {n}.md"), rule.to_markdown().encode()))
    patterns.compiled.cache_clear()
    return found


def import_all(files):
    """Import them into an empty library, keeping both rules of each conflict."""
    with tempfile.TemporaryDirectory() as root:
        result = offline.import_library(Path(root), files, lambda *_: "both")
    assert len(result.added) == len(files)


def calls_to_import(count):
    """The number of function calls, which does not depend on how busy the machine is."""
    files = entries(count)
    with cProfile.Profile() as profile:
        import_all(files)
    return pstats.Stats(profile).total_calls
