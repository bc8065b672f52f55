"""The verdicts that an approval offers, and how a typed one is read."""

from __future__ import annotations

import re
from typing import Literal

from relay.runs import Approval
from router.model import grammar

# "always" is for the project, "everywhere" for every project, and "all_commands" for the session.
Verdict = Literal["allow", "always", "everywhere", "all_commands", "refuse"]
GrantKind = Literal["host", "service", "escape", "prefix", "exact", "rule", "all_commands"]

LONGEST = 40  # characters, without spaces

_YES = (
    "允许|同意|批准|确认|确定|通过|放行|继续|执行|运行|开始|可以|没问题|当然|好|行|是|对|嗯|恩|"
    "来吧|去吧|做吧|准了|仅这次|"
    "yes|yeah|yep|yup|yea|y|okay|okey|ok|k|sure|surething|ofcourse|alright|allright|fine|"
    "allow(?:ed|it|once)?|once|approved?|confirm(?:ed)?|agreed?|accept(?:ed)?|proceed|continue|"
    r"go(?:ahead|on|forit)?|doit|runit|pleasedo|lgtm|soundsgood|looksgood|noproblem|\+1|"
    "👍|👌|✅|✔|☑|🆗"
)
_LASTING: dict[Verdict, str] = {
    "always": "总是允许|始终允许|一直允许|本项目|always(?:allow)?|(?:for)?thisproject",
    "everywhere": "(?:所有|全部)项目|(?:for)?allprojects",
    "all_commands": "允许(?:所有|全部)命令|allowallcommands",
}
_BEFORE = "请|那就|please"
# Not 吗, 呢 or 嘛, which ask, and not 了: 行了 and 好了 can mean "enough".
_AFTER = "[的啊呀吧哒嘞啦滴哦噢喔哈呗咯,.!~。、]|谢谢|please|pls|thanks|thankyou|thx"
_ASKING = re.compile("[是对]吧")
_PATTERNS: dict[Verdict, re.Pattern[str]] = {
    "allow": re.compile(f"(?:(?:{_BEFORE})?(?:{_YES})(?:{_AFTER})*)+|可"),
    **{
        verdict: re.compile(f"(?:(?:{_YES})(?:{_AFTER})*)?(?:{words})(?:{_AFTER})*")
        for verdict, words in _LASTING.items()
    },
}
_SKIN_TONES_AND_STYLES = "\U0001f3fb\U0001f3fc\U0001f3fd\U0001f3fe\U0001f3ff\ufe0e\ufe0f"
_PLAIN = str.maketrans(
    "確沒問題對執運開當過來準請謝終噠唄僅這項〜",
    "确没问题对执运开当过来准请谢终哒呗仅这项~",
    _SKIN_TONES_AND_STYLES,
)


def offered_verdicts(approval: Approval) -> tuple[Verdict, ...]:
    """The card's buttons, in order."""
    if approval.is_for_network:
        return ("allow", "always", "everywhere", "refuse")
    if approval.kind == "command":
        return ("allow", "always", "all_commands", "refuse")
    can_last = approval.rules or approval.prefixes
    return ("allow", "always", "refuse") if can_last else ("allow", "refuse")


def verdict_in(text: str) -> Verdict:
    """Read a typed reply. It is a yes only if all of it says yes."""
    said = grammar.key(text).translate(_PLAIN)
    if len(said) > LONGEST or _ASKING.search(said):
        return "refuse"
    return next((v for v, pattern in _PATTERNS.items() if pattern.fullmatch(said)), "refuse")
