"""Secrets inside what is attached to a message."""

import base64

from bot.render.catalogue import Catalogue
from bot.render.renderer import Renderer
from relay.masking import Mask
from router.model.notices import FileSent
from router.model.settings import Settings


def test_a_file_that_the_agent_sends_loses_its_secrets_and_nothing_else():
    render = Renderer(Catalogue(Settings()), Mask(["sk-first", "sk-first-and-longer"]))
    content = base64.b64encode(b"\xff\x00A=sk-first\nB=sk-first-and-longer\n").decode()
    [file] = render(FileSent(".env", content)).files
    assert file.data == b"\xff\x00A=[secret]\nB=[secret]\n"
