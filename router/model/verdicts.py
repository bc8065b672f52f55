"""Reads a typed reply to an approval. It is a yes only if all of it says yes."""

from __future__ import annotations

import re

from router.model import grammar
from router.model.records import Verdict

LONGEST = 40  # characters, without spaces

_YES = (
    "允许|同意|批准|确认|确定|通过|放行|继续|执行|运行|开始|可以|没问题|当然|好|行|是|对|嗯|恩|"
    "来吧|去吧|做吧|准了|"
    "yes|yeah|yep|yup|yea|y|okay|okey|ok|k|sure|surething|ofcourse|alright|allright|fine|"
    "allow(?:ed|it|once)?|approved?|confirm(?:ed)?|agreed?|accept(?:ed)?|proceed|continue|"
    r"go(?:ahead|on|forit)?|doit|runit|pleasedo|lgtm|soundsgood|looksgood|noproblem|\+1|"
    "👍|👌|✅|✔|☑|🆗"
)
_ALWAYS = "总是允许|始终允许|一直允许|always(?:allow)?"
_BEFORE = "请|那就|please"
# Not 吗, 呢 or 嘛, which ask, and not 了: 行了 and 好了 can mean "enough".
_AFTER = "[的啊呀吧哒嘞啦滴哦噢喔哈呗咯,.!~。、]|谢谢|please|pls|thanks|thankyou|thx"
_ASKING = re.compile("[是对]吧")
_PATTERNS: dict[Verdict, re.Pattern[str]] = {
    "allow": re.compile(f"(?:(?:{_BEFORE})?(?:{_YES})(?:{_AFTER})*)+|可"),
    "always": re.compile(f"(?:(?:{_YES})(?:{_AFTER})*)?(?:{_ALWAYS})(?:{_AFTER})*"),
}
_SKIN_TONES_AND_STYLES = "\U0001f3fb\U0001f3fc\U0001f3fd\U0001f3fe\U0001f3ff\ufe0e\ufe0f"
_PLAIN = str.maketrans(
    "確沒問題對執運開當過來準請謝終噠唄〜",
    "确没问题对执运开当过来准请谢终哒呗~",
    _SKIN_TONES_AND_STYLES,
)


def verdict_in(text: str) -> Verdict:
    said = grammar.key(text).translate(_PLAIN)
    if len(said) > LONGEST or _ASKING.search(said):
        return "refuse"
    return next((v for v, pattern in _PATTERNS.items() if pattern.fullmatch(said)), "refuse")
