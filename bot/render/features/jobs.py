"""The layouts of a job's end, its log and a list of jobs."""

from __future__ import annotations

from dataclasses import replace

from bot.render import markdown
from bot.render.catalogue import Catalogue
from bot.render.messages import File, RenderedMessage, controls, filled, lay_out
from router.features.jobs.notices import JobEnded, JobList, JobLog, JobRow

LINES_SHOWN, LINE_WIDTH = 12, 120  # a log that has more also comes as a file


@lay_out.register
def _ended(notice: JobEnded, translate: Catalogue) -> RenderedMessage:
    text = filled(notice, translate, output=_last_lines(notice.output))
    return RenderedMessage(text, controls=controls(notice, translate))


@lay_out.register
def _log(notice: JobLog, translate: Catalogue) -> RenderedMessage:
    shown = _last_lines(notice.text)
    body = markdown.block(shown) if shown else translate("job.no_output")
    file = File(f"job-{notice.number}.log", f"{notice.text}\n".encode())
    files = () if shown == notice.text else (file,)
    return RenderedMessage(filled(notice, translate, text=body), files=files)


@lay_out.register
def _list(notice: JobList, translate: Catalogue) -> RenderedMessage:
    rows = "\n".join(_row(row, translate) for row in notice.rows)
    numbered = (replace(c, label=f"{c.label} {c.action.ref}") for c in controls(notice, translate))
    return RenderedMessage(filled(notice, translate, rows=rows), controls=tuple(numbered))


def _row(row: JobRow, translate: Catalogue) -> str:
    kind = "server" if row.port else "running"
    if row.ending:
        kind = "stopped"
    if row.ending in ("exited", "not_started"):
        kind = row.ending
    line = markdown.clip(" ".join(row.line.split()), 80)
    text = translate(f"job.{kind}", **vars(row) | {"line": line})
    return f"{text} · {markdown.code(row.iteration)}" if row.iteration else text


def _last_lines(text: str) -> str:
    return "\n".join(markdown.clip(line, LINE_WIDTH) for line in text.splitlines()[-LINES_SHOWN:])
