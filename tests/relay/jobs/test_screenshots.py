"""Screenshots in a real Chromium, which may reach the iteration's jobs and nothing else."""

import asyncio
import struct
from dataclasses import replace
from pathlib import Path

import pytest

from relay.host import HostError
from relay.job_data import PageView
from relay.local import LocalHost

pytestmark = pytest.mark.browser

SERVER = """\
import http.server, os
class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if not self.path.startswith("/go?"):
            return super().do_GET()
        self.send_response(302)
        self.send_header("Location", self.path[4:])
        self.end_headers()
http.server.ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


@pytest.fixture
def open_host():
    """This machine only, so that `make test-browser` needs no Temporal server."""
    return LocalHost.open


@pytest.fixture
async def show(site, workspace):
    """Takes a screenshot of a job that serves `html`, and redirects `/go?URL` to the URL."""
    Path(workspace.workdir, "server.py").write_text(SERVER)
    port = await site.host.start_job(workspace, 1, "python3 server.py", False)
    await site.host.job_status(workspace, 1, 60, True)

    async def show(html="", of=workspace, **view):
        head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        Path(workspace.workdir, "index.html").write_text(head + html)
        return await site.host.screenshot(of, PageView(**{"port": port} | view))

    return show


@pytest.fixture
async def bystander():
    """The port of a server that is no job, and a list of the connections that it has had."""
    visits = []

    def visited(_, writer):
        visits.append(writer)
        writer.close()

    async with await asyncio.start_server(visited, "127.0.0.1", 0) as server:
        yield server.sockets[0].getsockname()[1], visits


def size(taken):
    return struct.unpack(">II", taken.data[16:24])


async def test_a_page_comes_at_phone_width_with_its_errors_and_is_kept(site, workspace, show):
    taken = await show("<h1>登录</h1><script>console.error('no cart'); missing()</script>")

    assert size(taken) == (780, 1688) and taken.status == 200 and taken.blocked == ()
    assert "no cart" in taken.errors[0] and "missing is not defined" in taken.errors[1]
    assert await site.host.read_document(workspace, "screenshots", "001-phone.png") == taken.data


async def test_a_full_page_is_cut_at_the_height_limit(show):
    taken = await show('<div style="height: 9000px">', screen="desktop", full_page=True)

    assert size(taken) == (1280, 4000) and taken.errors == ()


async def test_a_page_cannot_load_from_another_local_server(show, bystander):
    port, visits = bystander
    html = f"""<img src="http://127.0.0.1:{port}/"><iframe src="/go?http://localhost:{port}/">
        </iframe><script>new WebSocket("ws://127.0.0.1:{port}/")</script>"""

    taken = await show(html)

    assert visits == [] and set(taken.blocked) == {f"127.0.0.1:{port}", f"localhost:{port}"}


async def test_a_redirect_leads_to_no_other_server_and_no_file(site, show, bystander):
    port, visits = bystander

    with pytest.raises(HostError, match=f"Blocked.*127.0.0.1:{port}"):
        await show(path=f"/go?http://127.0.0.1:{port}/")
    with pytest.raises(HostError, match="ERR_UNSAFE_REDIRECT"):
        await show(path=f"/go?file://{site.project}/README.md")
    assert visits == []


async def test_only_a_port_of_this_iterations_jobs_is_opened(show, workspace, bystander):
    other = replace(workspace, workdir=workspace.project)

    for arguments in ({"port": bystander[0]}, {"of": other}):
        with pytest.raises(HostError, match="No job of this iteration listens"):
            await show(**arguments)
