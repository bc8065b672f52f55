"""The workflow's steps: the documents of each, and what Claude is told. The engine orders them."""

from __future__ import annotations

from collections.abc import Mapping

FOLDER = "specs"
WRITES = {"specify": "spec.md", "plan": "plan.md", "tasks": "tasks.md"}
# What each gate's card carries. Only the first must exist.
SHOWS: dict[str, tuple[str, ...]] = {
    "review_spec": ("spec.md",),
    "review_plan": ("plan.md", "research.md", "data-model.md", "quickstart.md"),
}

# Not sent as a slash command: Claude Code would interpret the user's text, and would look for
# the skill in the user's checkout, which lacks it until the set-up is merged.
_STEP = """\
This is the `{step}` step of spec-kit's workflow, which the user has started. Read `{file}` and \
follow it. {input} Stay on this branch, and skip any hook that would change it. The documents in \
`specs/` replace the contract's REQ.md, DF.md, REQUIREMENTS.md and DESIGN.md. {ending}"""
_FIRST_INPUT = "The user's message is its `$ARGUMENTS`."
_LATER_INPUT = (
    "Its `$ARGUMENTS` is empty. The feature's directory is `{folder}`, which "
    "`.specify/feature.json` must name."
)
_PAUSE = (
    "Commit, and sum the result up in a few lines. Do not call `deliver` or begin the next step: "
    "the router starts that."
)
_DELIVER = "Then commit. If you have `deliver`, call it, with tier T2 or T3."
_CHANGE = """\
The user has reviewed `{folder}/{document}` at a gate of spec-kit's workflow, and asks for these \
changes. Revise it, and any document beside it that must agree with it. {ending}"""

REPEATED = "An earlier try may have done part of this. Check first, and continue from there."


def request(step: str) -> str:
    """The text of a step's task, after the first, which has the user's own."""
    return f"Run spec-kit's {step} step."


def for_step(step: str, file: str, folder: str) -> str:
    given = _LATER_INPUT.format(folder=folder) if folder else _FIRST_INPUT
    return _STEP.format(
        step=step, file=file, input=given, ending=_PAUSE if step in WRITES else _DELIVER
    )


def for_change(gate: str, folder: str) -> str:
    return _CHANGE.format(folder=folder, document=SHOWS[gate][0], ending=_PAUSE)


def undone(verdicts: Mapping[str, str], folder: str, files: Mapping[str, str]) -> set[str]:
    """The steps with a verdict that wrote or judged a document which is now gone."""
    documents = WRITES | {gate: names[0] for gate, names in SHOWS.items()}
    return {
        step for step in verdicts.keys() & documents if f"{folder}/{documents[step]}" not in files
    }


def specifications(files: Mapping[str, str]) -> dict[str, str]:
    """The digest of each `spec.md` among `files`, by its folder."""
    name = f"/{WRITES['specify']}"
    return {path.removesuffix(name): files[path] for path in files if path.endswith(name)}


def written_folder(before: Mapping[str, str], after: Mapping[str, str]) -> str:
    """The folder whose specification is new, or else has changed. Empty if there is none."""
    written = (folder for folder in after if after[folder] != before.get(folder))
    return max(written, key=lambda folder: (folder not in before, folder), default="")
