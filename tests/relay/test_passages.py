"""What counts as part of an answer, and how the parts are joined."""

import pytest

from relay.passages import is_substantial, joined

A, B = "First:\n- one", "Second:\n- two"


@pytest.mark.parametrize(
    "text, expected",
    [
        ("Let me look at how the runner handles approvals, since that is where it fails.\n", False),
        ("我先看一下登录模块的代码，再运行测试确认问题出在哪里。", False),
        (
            "登录失败的原因是会话过期后没有刷新令牌，另外重试逻辑会重复扣款，建议先修复第二个问题。",
            True,
        ),
        ("The key omits the tenant. " * 7, True),
        (A, True),
    ],
)
def test_more_than_a_short_line_is_substantial(text, expected):
    assert is_substantial(text) is expected


@pytest.mark.parametrize(
    "passages, shown, expected",
    [
        ((A, B, "See above."), (), f"{A}\n\n{B}\n\nSee above."),
        ((A, B, A), (), f"{A}\n\n{B}"),
        ((A, "Again, First:\r\n- one"), (), "Again, First:\r\n- one"),
        ((A, " more", f"{A} more"), (), f"{A} more"),
        (("Tests:\nNot Done", "Done"), (), "Tests:\nNot Done\n\nDone"),
        ((A, ""), (), A),
        ((f"{A}\n\nDone.",), (A,), "Done."),
        ((f"So:\n\n{A}\n\nDone.",), (A,), "So:\n\nDone."),
        ((A,), (A,), ""),
    ],
)
def test_a_repeat_is_left_out(passages, shown, expected):
    assert joined(passages, shown) == expected
