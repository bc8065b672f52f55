import json
import logging

import pytest

from bot import logs
from relay.masking import Mask
from router.runtime.log_context import bind
from router.store.schema import StorageError

SECRET = 'se"cret-value'
log = logging.getLogger("bot.example")


@pytest.fixture(autouse=True)
def _own_logging(monkeypatch):
    root, level = logging.getLogger(), logging.getLogger().level
    monkeypatch.setattr(root, "handlers", [])
    monkeypatch.setattr(logging, "raiseExceptions", True)
    yield
    for handler in root.handlers:
        handler.close()
    root.setLevel(level)


def test_a_failure_is_one_json_line_with_its_ids_and_without_the_secret(tmp_path, capsys):
    logs.start(tmp_path, Mask([SECRET]), echo=True)

    with bind(task=7, iteration="2026-08-28-denglu"):
        log.error("用 %s 失败", SECRET, exc_info=ValueError(f"refused:\n{SECRET}"))

    line = json.loads((tmp_path / "router.log").read_text(encoding="utf-8"))
    assert (line["level"], line["task"], line["iteration"]) == ("error", 7, "2026-08-28-denglu")
    assert line["text"] == "用 [secret] 失败\nValueError: refused:\n[secret]"
    assert capsys.readouterr().err.endswith(" 用 [secret] 失败\n")


def test_the_log_rotates_through_a_few_private_files(tmp_path):
    logs.start(tmp_path, Mask([]), echo=False)

    for number in range(40):
        log.info("%d %s", number, "x" * 1024 * 1024)

    files = list(tmp_path.iterdir())
    assert len(files) == logs.OLD_FILES + 1
    assert all(file.stat().st_size <= logs.FILE_SIZE for file in files)
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}
    assert '"39 x' in (tmp_path / "router.log").read_text()


def test_a_log_that_cannot_be_opened_is_named(tmp_path):
    (tmp_path / "router.log").mkdir()

    with pytest.raises(StorageError, match=r"router\.log"):
        logs.start(tmp_path, Mask([]), echo=False)
