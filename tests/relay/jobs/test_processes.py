"""A job's real process: its port, its log, its limits and its end."""

from pathlib import Path
from unittest.mock import Mock

import aiohttp
import psutil
import pytest

from relay.job_data import JobStatus
from relay.jobs import logs, ports, supervisor

SERVER = "python3 -m http.server $PORT --bind 127.0.0.1"
EITHER_WAY = pytest.mark.parametrize(
    "confined", [False, pytest.param(True, marks=pytest.mark.sandbox)]
)


async def run(site, workspace, command, confined=False, number=1):
    await site.host.start_job(workspace, number, command, confined)
    status = await site.host.job_status(workspace, number, 60, False)
    return status.code, await site.host.job_log(workspace, number, 4000)


def working_in(workspace):
    processes = psutil.process_iter(["cwd"])
    return [process for process in processes if process.info["cwd"] == workspace.workdir]


@EITHER_WAY
async def test_a_server_answers_on_its_port_until_it_is_stopped(site, workspace, confined):
    port = await site.host.start_job(workspace, 1, SERVER, confined)

    assert await site.host.job_status(workspace, 1, 60, True) == JobStatus(True, ports=(port,))
    async with aiohttp.request("GET", f"http://127.0.0.1:{port}/README.md") as page:
        assert await page.text() == "# shop\n"
    await site.host.stop_job(workspace, 1)
    assert working_in(workspace) == []
    assert "GET /README.md" in await site.host.job_log(workspace, 1, 4000)


@EITHER_WAY
async def test_a_job_that_exits_leaves_no_process_behind(site, workspace, confined):
    command = r"(sleep 600 &); printf '\033[31mred\033[0m\n' >&2; exit 3"

    assert await run(site, workspace, command, confined) == (3, "red")
    assert working_in(workspace) == []


@pytest.mark.sandbox
async def test_an_edited_script_writes_only_its_worktree_and_gets_no_key(site, workspace):
    script = f"touch inside; env | grep ANTHROPIC; touch {site.project}/outside"
    Path(workspace.workdir, "dev.sh").write_text(script)

    code, output = await run(site, workspace, "sh dev.sh", confined=True)

    assert code == 1 and "ANTHROPIC" not in output and "This ran in the sandbox" in output
    assert Path(workspace.workdir, "inside").exists() and not (site.project / "outside").exists()


async def test_a_log_keeps_only_its_end(site, workspace):
    code, output = await run(site, workspace, "seq 400000")

    assert code == 0 and output.endswith("399999\n400000")
    assert logs.path_of(workspace, 1).stat().st_size <= logs.MAX_LOG


@pytest.mark.parametrize("own", ["::1", "127.0.0.1"])
def test_a_server_on_every_address_is_reached_at_a_loopback_that_exists(monkeypatch, own):
    listener = Mock(status=psutil.CONN_LISTEN, laddr=("::", 3000))
    server = Mock(net_connections=lambda kind: [listener])
    monkeypatch.setattr(ports.reaper, "family_of", lambda pid: [server])
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: {"lo": [Mock(address=own)]})

    assert ports.listening(1) == {3000: own}


def test_a_progress_bar_shows_only_its_last_state(tmp_path):
    (log := tmp_path / "1.log").write_bytes(b"start\r\n10%\r50%\r100%\r\ndone\xff")

    assert logs.tail(log, 100) == "start\n100%\ndone\ufffd"


def test_the_oldest_logs_are_deleted_unless_their_jobs_are_running(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "LOGS_KEPT", 2)
    for number in range(8, 13):
        logs.create(tmp_path / f"{number}.log", {tmp_path / "8.log"})

    assert {file.stem for file in tmp_path.iterdir()} == {"8", "11", "12"}


@pytest.mark.parametrize("closing", ["worktree", "host"])
async def test_closing_the_worktree_or_the_host_ends_a_job(site, workspace, closing):
    await site.host.start_job(workspace, 1, SERVER, False)
    await site.host.job_status(workspace, 1, 60, True)
    processes = working_in(workspace)

    await (site.close() if closing == "host" else site.host.close_workspace(workspace))

    assert processes and all(not p.is_running() or p.status() == "zombie" for p in processes)


async def test_a_job_that_the_router_no_longer_asks_about_is_ended(site, workspace, monkeypatch):
    monkeypatch.setattr(supervisor, "LEASE", 0)

    assert await run(site, workspace, "sleep 600") == (None, "")
    assert working_in(workspace) == []
