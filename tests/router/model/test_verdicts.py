"""Which typed replies to an approval are a yes."""

import pytest

from router.model.verdicts import verdict_in

YES = (
    "行|好啊|确认|是|是的|嗯|嗯嗯|没问题|行吧|好的，谢谢|可以的～|好好好|请继续|那就执行吧|可|對|確認。|沒問題！|"
    "y|Y|yep|sure|Approve|approved.|go ahead|OK, go ahead!|yes please|ｙｅｓ|\ufeffok\r\n|`ok`|+1|"
    "👍|👍🏽|👌🏻|✔️|好 👍"
)
NOT_YES = (
    "行不通|yes, but use pnpm|可以吗？|可以吗|可以？|ok?|sure？|是不是|是吧|好不好|"
    "好像不对|可是|行了|不行|"
    "不可以|确认一下|嗯？|not ok|yesterday|go away|yes\nno|no|n|👎|👍👎|谢谢|please|吧|。||~~yes~~|"
    "always ask|继续之前先备份"
)


@pytest.mark.parametrize("text", YES.split("|"))
def test_a_short_yes_allows_once(text):
    assert verdict_in(text) == "allow"


@pytest.mark.parametrize("text", [*NOT_YES.split("|"), "y" * 10_000], ids=lambda t: t[:20])
def test_a_reply_that_says_more_or_asks_is_a_refusal(text):
    assert verdict_in(text) == "refuse"


@pytest.mark.parametrize("text", ["总是允许", "總是允許吧", "Always allow!", "yes, always"])
def test_always_is_read_as_forgivingly(text):
    assert verdict_in(text) == "always"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        *((text, "allow") for text in ("Once", "僅這次")),
        *((text, "always") for text in ("For this project", "本项目")),
        *((text, "everywhere") for text in ("For all projects", "好，所有項目")),
        *((text, "all_commands") for text in ("Allow all commands", "允许所有命令。")),
        *((text, "refuse") for text in ("not for all projects", "不允许所有命令", "所有项目？")),
    ],
)
def test_a_buttons_label_can_be_typed(text, verdict):
    assert verdict_in(text) == verdict
