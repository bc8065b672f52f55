import pytest

from tests.codex import CODEX, Responses


@pytest.fixture
async def codex(user):
    """The real `codex` as the reviewer, and the model behind it."""
    user.configure(review={"command": CODEX})
    async with Responses(user.world.home) as responses:
        yield responses
