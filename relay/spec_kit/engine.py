"""Asks spec-kit's workflow engine which step comes next.

Each call is a new run of the engine, which is given every verdict so far. The router's store is
then the only state, so a crash or a restored backup cannot make the two disagree.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from relay.host import HostError
from relay.processes.spawn import Processes
from relay.spec_kit import program
from relay.workspace import Workspace

WORKFLOW = Path(__file__).with_name("workflow.yml")
_UPGRADE = "Upgrade it to 1.2.3 or later: uv tool install --upgrade specify-cli"


class _EngineReport(BaseModel):
    status: Literal["paused", "completed"]
    current_step_id: str


async def next_step(processes: Processes, workspace: Workspace, verdicts: Mapping[str, str]) -> str:
    """The step that the workflow pauses at after these verdicts, or "" if it is complete."""
    inputs = [f"--input={step}={verdict}" for step, verdict in verdicts.items()]
    with program.private_directory(workspace) as directory:
        (directory / ".specify").mkdir()
        arguments = ("workflow", "run", str(WORKFLOW), "--json", *inputs)
        output = await program.run(processes, directory, *arguments)
    try:
        report = _EngineReport.model_validate_json(output)
    except ValidationError as error:
        raise HostError(f"specify did not report the workflow's state. {_UPGRADE}") from error
    if report.status == "completed":
        return ""
    if verdicts.get(report.current_step_id, "reject") != "reject":
        raise HostError(f"specify ignored the verdict on {report.current_step_id}. {_UPGRADE}")
    return report.current_step_id
