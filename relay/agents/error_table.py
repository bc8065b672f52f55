"""What each known error means. `api_errors` checks these tables from top to bottom.

To add an error, add one line here, and its text to tests/relay/provider_errors.toml.
"""

from __future__ import annotations

from relay.runs import OutageKind, ProviderDown, Rejected

Meaning = ProviderDown | Rejected  # its message is filled in from the error

# These clear up without the user's help.
QUOTA = ProviderDown(OutageKind.QUOTA, "")
BUSY = ProviderDown(OutageKind.BUSY, "")
THROTTLED = ProviderDown(OutageKind.BUSY, "", is_explained=False)
DOWN = ProviderDown(OutageKind.DOWN, "", is_explained=False)

# These need the user.
REFUSED = ProviderDown(OutageKind.ACCOUNT, "")
KEY = ProviderDown(OutageKind.ACCOUNT, "", fix="key")
LOGIN = ProviderDown(OutageKind.ACCOUNT, "", fix="login")
BALANCE = ProviderDown(OutageKind.ACCOUNT, "", fix="balance")
PLAN = ProviderDown(OutageKind.ACCOUNT, "", fix="plan")
PLAN_UNVERIFIED = ProviderDown(OutageKind.ACCOUNT, "", fix="plan", may_pass=True)
MODEL = ProviderDown(OutageKind.ACCOUNT, "", fix="model")
LOCKED = ProviderDown(OutageKind.ACCOUNT, "", fix="account")
CLIENT = ProviderDown(OutageKind.ACCOUNT, "", fix="client")

# These are about one request or its session.
BAD_REQUEST = Rejected("unknown", "")
CONVERSATION = Rejected("conversation", "")
TOO_LONG = Rejected("too_long", "")
MEDIA = Rejected("media", "")

# Claude Code's own codes. `authentication_failed` and `rate_limit` are missing on purpose: they
# only repeat the status, and Kimi's quota comes as the first.
AGENT_CODES: dict[str, Meaning] = {
    "prompt_too_long": TOO_LONG,
    "request_too_large": TOO_LONG,
    "media_removed": MEDIA,
    "many_image_dimension_limit": CONVERSATION,
    "pdf_invalid": CONVERSATION,
    "pdf_password_protected": CONVERSATION,
    "pdf_too_large": CONVERSATION,
    "tool_history_mismatch": CONVERSATION,
    "no_credential": LOGIN,
    "token_revoked": LOGIN,
    "invalid_credential_header": KEY,
    "cloud_credential_error": KEY,
    "org_disabled_credential": LOCKED,
    "oauth_org_not_allowed": LOCKED,
    "billing_error": BALANCE,
    "model_not_found": MODEL,
    "repeated_529": BUSY,
    "connection_failed": DOWN,
}

PROVIDER_CODES: dict[str, Meaning] = {
    # GLM, at Z.ai and bigmodel.cn. Its other codes say no more than their status.
    **dict.fromkeys(("1000", "1001", "1002", "1003", "1004", "1005", "1315"), KEY),
    **dict.fromkeys(("1110", "1111", "1112", "1121", "1313"), LOCKED),
    "1113": BALANCE,
    **dict.fromkeys(("1120", "1234"), DOWN),
    **dict.fromkeys(("1211", "1212", "1311"), MODEL),
    **dict.fromkeys(("1309", "1314"), PLAN),
    **dict.fromkeys(("1220", "1221", "1222"), REFUSED),
    "1261": TOO_LONG,
    "1300": BAD_REQUEST,
    "1301": CONVERSATION,
    **dict.fromkeys(("1231", "1302", "1303", "1305", "1312"), BUSY),
    **dict.fromkeys(("1304", "1308", "1310"), QUOTA),
    **dict.fromkeys(("1316", "1317", "1318", "1319", "1320", "1321"), QUOTA),
    # Moonshot
    "content_filter": CONVERSATION,
    "engine_overloaded_error": BUSY,
    "incorrect_api_key_error": KEY,
    # OpenAI
    "context_length_exceeded": TOO_LONG,
    "invalid_prompt": CONVERSATION,
    "invalid_api_key": KEY,
    "token_expired": LOGIN,
    "account_deactivated": LOCKED,
    "deactivated_workspace": LOCKED,
    "usage_not_included": PLAN,
    "usage_limit_reached": QUOTA,
    "unsupported_country_region_territory": CLIENT,
}

# Searched for in the error's message and codes, ignoring case. The first match wins.
WORDING: tuple[tuple[str, Meaning], ...] = (
    # These come first: they would also match a later row, but mean something else.
    (r"not your usage limit", BUSY),
    (r"tool use concurrency", CONVERSATION),
    (r"fair us(e|age) policy|公平使用", LOCKED),
    (r"unable to verify your membership", PLAN_UNVERIFIED),
    (r"rate limit script|moderation request error", DOWN),
    (r"concurren(t|cy)\b|并发|频率", BUSY),
    (r"request too large for", TOO_LONG),
    (r"per min|\b[RT]PM\b", BUSY),
    # A limit that resets. Its message may go on to offer a top-up or an upgrade.
    (r"usage limit|limit exhausted|使用上限|out of (extra )?usage.{0,40}\bresets\b", QUOTA),
    (r"(hour|daily|weekly|session) (call )?limit|\b[RT]PD\b|per day|调用次数限额", QUOTA),
    # The account
    (r"(insufficient|check your|no) (account )?balance|balance (is )?(too low|exhausted)", BALANCE),
    (r"in arrears|billing details|余额不足|余额已用完|欠费|无可用资源包", BALANCE),
    (r"extra usage|usage credits|out of credits|insufficient credits|no credits", BALANCE),
    (r"spend(ing)?[ _](cap|limit)|insufficient_quota|exceeded_current_quota", BALANCE),
    (r"(plan|package|subscription|membership) (has |is )?expired|套餐已(到期|过期|失效)", PLAN),
    (r"upgrade to plus|plan supports only", PLAN),
    (r"(account|organization|workspace)\b.{0,60}\b(locked|suspended|banned|on hold)", LOCKED),
    (r"(account|organization|workspace)\b.{0,30}\b(disabled|deactivated|inactive)", LOCKED),
    (r"access (was )?terminated|account does not exist|account anomaly", LOCKED),
    (r"账[户号].{0,12}(锁定|封禁|冻结|违规|异常|非活动|不存在)", LOCKED),
    (r"only available for coding agents|only authorized for use with", CLIENT),
    (r"request not allowed|unsupported countr|(country|region).{0,30}not supported", CLIENT),
    # The conversation. Checked before the model errors, because these often name the model.
    (r"(prompt|input|conversation|token length) (is )?too (long|large)|prompt ?超长", TOO_LONG),
    (r"context (window|length|limit)|model token limit|exceeds max length", TOO_LONG),
    (r"message size \d+ exceeds|request (entity )?too large", TOO_LONG),
    (r"high risk|exists risk|security risk|sensitive content|敏感内容", CONVERSATION),
    (r"content filter|usage polic|flagged (as|for)|policy violation", CONVERSATION),
    (r"signature.{0,20}thinking|thinking.{0,80}(cannot be modified|passed back)", CONVERSATION),
    (r"reasoning_content|tool_(use|call)_id|tool_use.{0,20}\bids\b", CONVERSATION),
    (r"image[ _]url|(process|resize) image|image (exceeds|poisoning|was too)", CONVERSATION),
    (r"text content blocks must|invalid high surrogate|no low surrogate", CONVERSATION),
    # The model
    (r"(unknown|invalid|unsupported|no such|not found the) model\b|supported api model", MODEL),
    (r"\bmodel\b.{0,60}\bnot (exist|found)|model is not (supported|available)", MODEL),
    (r"模型不存在|模型不支持.{0,20}调用方式|套餐暂未开放|issue with the selected model", MODEL),
    (r"(subscription|plan|project \S+) does not (yet )?(have|include) access", MODEL),
    (r"not available with the claude \w+ plan|requires a newer version of codex", MODEL),
    (r"model does not support .{0,20}call method", MODEL),
    (r"\bAPI \S+ (has been taken offline|does not exist|已下线|不存在)", REFUSED),
    # The key or the login
    (r"(invalid|incorrect) (x-)?api[ -]key|api key.{0,40}(invalid|expired|is limited)", KEY),
    (r"missing environment variable|api key 仅限|身份验证失败|令牌已过期", KEY),
    (r"oauth (session|(access )?token)|not logged in|/login|(log|sign)\w* in again", LOGIN),
    (r"token could not be refreshed|invalid (bearer token|authentication credentials)", LOGIN),
    (r"missing bearer|parse your authentication token", LOGIN),
    # Other limits
    (r"(hit|reached) your [\w\s()'’-]*limit|your account.s rate limit", QUOTA),
    (r"quota.{0,20}(exhausted|exceeded|reached)|(exceeded|out of).{0,20}\bquota\b", QUOTA),
    (r"(限额|额度|配额).{0,6}(用完|用尽|耗尽|不足|上限)", QUOTA),
    (r"overloaded|at capacity|high (demand|load|traffic)|server (is )?busy|访问量过大", BUSY),
    (r"receiving too many requests|rate limit reached|速率限制|流量限制", BUSY),
    (r"triggered a rate limit|high frequency|already have a request", BUSY),
)

# Any other 4xx is a `BAD_REQUEST`, and the rest is `DOWN`.
STATUSES: dict[int, Meaning] = {
    401: KEY,
    402: BALANCE,
    403: REFUSED,
    404: REFUSED,
    407: CLIENT,
    408: DOWN,
    413: TOO_LONG,
    429: THROTTLED,
    499: DOWN,
    529: THROTTLED,
}
