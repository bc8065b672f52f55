"""Prints the sizes and syntax errors of Python files at a commit, without running them.

A project's own interpreter may run this, so it imports nothing of ours and suits Python 3.8.
"""

from __future__ import annotations

import ast
import json
import subprocess
import sys


def outline(path: str, source: bytes) -> dict[str, object]:
    lines = len(source.splitlines())
    try:
        tree = ast.parse(source, path)
        compile(tree, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return {"lines": lines, "classes": {}, "error": f"{type(error).__name__}: {error}"}
    classes: dict[str, int] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef):
            size = (node.end_lineno or node.lineno) - node.lineno + 1
            classes[node.name] = max(size, classes.get(node.name, 0))
    return {"lines": lines, "classes": classes}


def main(commit: str, *paths: str) -> None:
    found = {}
    listing = ["git", "--literal-pathspecs", "ls-tree", "-z", "--full-tree", commit, "--", *paths]
    for entry in subprocess.check_output(listing).decode(errors="replace").split("\0"):
        about, _, path = entry.partition("\t")
        if about.startswith("100"):  # neither a link nor a directory
            source = subprocess.check_output(["git", "cat-file", "blob", about.split()[2]])
            found[path] = outline(path, source)
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
