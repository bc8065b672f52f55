import pytest

from tests.codex import CODEX, Responses


@pytest.fixture
async def codex(desk):
    """The real `codex` as the reviewer, and the model behind it."""
    desk.configure(review={"command": CODEX})
    async with Responses(desk.world.home) as responses:
        yield responses
