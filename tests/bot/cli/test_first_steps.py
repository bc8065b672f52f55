"""The mistakes that a first set-up invites, and what `init` and `doctor` make of them."""

import io
import sys
from types import SimpleNamespace

import pytest

from bot.cli.doctor.findings import DoctorContext
from bot.cli.doctor.local_checks import spec_kit
from bot.cli.setup.roots import ask_roots
from bot.config import Config
from bot.render.catalogue import Catalogue
from router.api import Settings

ENGLISH = Catalogue(Settings(language="en"))


@pytest.fixture
def roots_after(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))

    def answer(*lines):
        monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(lines) + "\n"))
        return ask_roots(ENGLISH)

    return answer


def test_a_missing_root_is_created_only_on_a_yes(roots_after, tmp_path):
    assert roots_after("~/typo", "~/new/code", "Ｙ") == [str(tmp_path / "new/code")]
    assert (tmp_path / "new/code").is_dir() and not (tmp_path / "typo").exists()


def test_a_root_that_cannot_be_created_is_asked_for_again(roots_after, tmp_path, capsys):
    (tmp_path / "file").touch()
    assert roots_after("~/file", "y", "") == [str(tmp_path / "projects")]
    assert "cannot be created (File exists)" in capsys.readouterr().out


def test_a_project_given_as_a_root_is_questioned(roots_after, tmp_path, capsys):
    (tmp_path / "code/shop/.git").mkdir(parents=True)
    assert roots_after("~/code/shop", "~/code") == [str(tmp_path / "code")]
    assert f"holds it, {tmp_path / 'code'}." in capsys.readouterr().out
    assert roots_after("~/code/shop", "y") == [str(tmp_path / "code/shop")]


@pytest.mark.parametrize("typed", ["～/my code", r"~/my\ code ", "“~/my code/”", "'~/my code',"])
def test_a_root_may_be_dragged_in_or_typed_in_full_width(roots_after, tmp_path, typed):
    (tmp_path / "my code").mkdir()
    assert roots_after(typed) == [str(tmp_path / "my code")]


@pytest.mark.parametrize(
    ("is_installed", "is_used", "state"),
    [(True, True, "ok"), (False, True, "warn"), (False, False, "skip")],
)
async def test_doctor_warns_of_a_missing_specify_if_a_project_uses_spec_kit(
    tmp_path, is_installed, is_used, state
):
    async def projects():
        return {"shop": str(tmp_path / "shop"), "blog": str(tmp_path / "blog")}

    async def has_specify():
        return is_installed

    (tmp_path / "shop" / (".specify" if is_used else "src")).mkdir(parents=True)
    host = SimpleNamespace(projects=projects, has_specify=has_specify)

    [found] = [f async for f in spec_kit(DoctorContext(Config(), None, host, tmp_path, ENGLISH))]

    assert found.state == state and found.detail.endswith(": shop") == (state == "warn")
    assert ("install specify-cli" in found.fix) != is_installed


async def test_chat_and_relay_do_not_take_a_projects_own_config_toml_for_theirs(user):
    (user.project / "config.toml").write_text('baseURL = "https://example.com/"')
    assert (await user.shell("chat")).returncode == 0
    assert "Standard input is empty" in (await user.shell("relay")).stdout
    elsewhere = await user.shell("relay", "--cwd", user.world.home)
    assert "baseURL" in elsewhere.stdout
