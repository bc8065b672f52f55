"""Turn a title in any language into a short name that is safe for a branch or a folder."""

import json
import mmap
import re
import unicodedata
from bisect import bisect_left
from importlib.util import find_spec
from pathlib import Path

from anyascii import anyascii

_LONGEST = 40
_MOST_READ = 100  # characters, which is all that a thread's title can have

# pypinyin takes the wrong reading of a character in each of these.
_READINGS = {
    word: reading
    for reading, words in {
        "changlianjie": "长连接 長連接",
        "chongdingxiang": "重定向",
        "chonggou": "重构 重構",
        "chonglian": "重连 重連",
        "chongmingming": "重命名",
        "chongqi": "重启 重啟",
        "chongshi": "重试 重試",
        "chongxie": "重写 重寫",
        "chongzhi": "重置",
        "huankuan": "还款 還款",
        "minglinghang": "命令行",
        "tanchuang": "弹窗 彈窗",
        "tiaoshi": "调试 調試",
        "tiaoyou": "调优 調優",
        "yinhang": "银行 銀行",
    }.items()
    for word in words.split()
}
# pypinyin does not split words. These are kept whole, and other syllables are joined in pairs.
_WORDS = """
    登录 登錄 登入 注册 註冊 用户 用戶 权限 權限 密码 密碼 支付 订单 訂單 回调 回調 修复 修復
    优化 優化 测试 測試 部署 发布 發布 升级 迁移 添加 新增 删除 更新 实现 支持 搜索 上传 下载
    导入 导出 配置 缓存 日志 接口 页面 首页 文档 文件 消息 通知 错误 问题 性能 功能 模块 前端
    后端 项目 任务 数据 服务 权重 严重 数据库 資料庫 服务器 伺服器 客户端 服务端 移动端 验证码
    二维码 小程序 浏览器 编辑器 中间件 微服务 自动化 国际化 可视化 初始化 格式化 序列化 购物车
    支付宝 管理员 用户名 文件夹 工作流 仪表盘 机器人 第三方 数据集
"""
_ENTRY = re.compile(rb'\n"([^"\n]+)":\s*("[^"]*"|\[[^:]*?\]\s*\])')
_HAN = "\u3400-\u9fff\U00020000-\U0003ffff"


def slugify(title: str) -> str:
    """A slug of at most 40 characters (a-z, 0-9, inner hyphens). It has no date, and may repeat."""
    text = unicodedata.normalize("NFKC", title[:_MOST_READ])
    if not text.isascii():
        text = _romanize(text)
    slug = "-".join(re.findall("[a-z0-9]+", text.lower()))
    if len(slug) > _LONGEST:
        slug = slug[: _LONGEST + 1].rsplit("-", 1)[0][:_LONGEST]
    return slug or "iteration"


def _romanize(text: str) -> str:
    def spell(run: re.Match[str]) -> str:
        if run[0] in _READINGS:
            return f" {_READINGS[run[0]]} "
        syllables = _syllables(run[0])
        size = len(syllables) if run[0] in _WORDS.split() else 2
        words = ("".join(syllables[i : i + size]) for i in range(0, len(syllables), size))
        return f" {' '.join(words)} "

    known = "|".join(sorted([*_WORDS.split(), *_READINGS], key=len, reverse=True))
    return anyascii(re.sub(f"{known}|的|(?:(?!{known}|的)[{_HAN}])+", spell, text))


def _syllables(run: str) -> list[str]:
    """The pinyin of each character, taking the longest known phrase at each position."""
    found: list[str] = []
    while rest := run[len(found) :]:
        phrases = _entries("phrases_dict.json", rest[:2]) if rest[1:] else {}
        if phrase := max(filter(rest.startswith, phrases), key=len, default=""):
            found += [readings[0] for readings in json.loads(phrases[phrase])]
        else:
            key = str(ord(rest[0]))
            readings = _entries("pinyin_dict.json", key).get(key)
            found.append(json.loads(readings).split(",")[0] if readings else rest[0])
    return [re.sub("[üǖǘǚǜ]", "v", syllable) for syllable in found]


def _entries(file: str, start: str) -> dict[str, bytes]:
    """Read a pypinyin data file's entries by prefix. Importing pypinyin costs 0.4 s and 57 MB."""
    package, prefix = find_spec("pypinyin"), start.encode()
    assert package and package.origin
    with (
        Path(package.origin).with_name(file).open("rb") as opened,
        mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):

        def is_reached(at: int) -> bool:
            """The keys are in order. Padding lets a character's number be compared as text."""
            entry = _ENTRY.search(data, at)
            return entry is None or entry[1].rjust(6) >= prefix.rjust(6)

        at, found = bisect_left(range(len(data)), True, key=is_reached), {}
        while (entry := _ENTRY.search(data, at)) and entry[1].startswith(prefix):
            found[entry[1].decode()], at = entry[2], entry.end()
    return found
