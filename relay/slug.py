"""Turn a title in any language into a short name that is safe for a branch or a folder."""

import re
import sys
import unicodedata

import anyio

_LONGEST = 40
_CHILD_SECONDS = 20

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
# pypinyin does not find words, so these anchor the pairing of the syllables round them.
_WORDS = """
    登录 登錄 登入 注册 註冊 用户 用戶 权限 權限 密码 密碼 支付 订单 訂單 回调 回調 修复 修復
    优化 優化 测试 測試 部署 发布 發布 升级 迁移 添加 新增 删除 更新 实现 支持 搜索 上传 下载
    导入 导出 配置 缓存 日志 接口 页面 首页 文档 文件 消息 通知 错误 问题 性能 功能 模块 前端
    后端 项目 任务 数据 服务 权重 严重 数据库 資料庫 服务器 伺服器 客户端 服务端 移动端 验证码
    二维码 小程序 浏览器 编辑器 中间件 微服务 自动化 国际化 可视化 初始化 格式化 序列化 购物车
    支付宝 管理员 用户名 文件夹 工作流 仪表盘 机器人 第三方 数据集
"""
_HAN = "\u3400-\u9fff\U00020000-\U0003ffff"


async def slugify(title: str) -> str:
    """At most 40 of a-z, 0-9 and inner hyphens. Neither dated nor unique."""
    text = unicodedata.normalize("NFKC", title)
    if not text.isascii():
        text = await _romanize_in_child(text) or text
    slug = "-".join(re.findall("[a-z0-9]+", text.lower()))
    if len(slug) > _LONGEST:
        slug = slug[: _LONGEST + 1].rsplit("-", 1)[0][:_LONGEST]
    return slug or "iteration"


async def _romanize_in_child(text: str) -> str | None:
    # The dictionaries take 57 MB that a process never gives back.
    argv = [sys.executable, "-P", "-m", "relay.slug"]
    try:
        with anyio.move_on_after(_CHILD_SECONDS):
            data = text.encode(errors="replace")
            child = await anyio.run_process(argv, input=data, env={}, check=False)
            return None if child.returncode else child.stdout.decode(errors="replace")
    except* (OSError, anyio.BrokenResourceError):
        pass  # a plainer name will do
    return None


def _romanize(text: str) -> str:
    from anyascii import anyascii
    from pypinyin import lazy_pinyin

    glossary = {word: "".join(lazy_pinyin(word)) for word in _WORDS.split()} | _READINGS
    known = "|".join(sorted(glossary, key=len, reverse=True))

    def spell(run: re.Match[str]) -> str:
        if run[0] in glossary:
            return f" {glossary[run[0]]} "
        syllables = lazy_pinyin(run[0])
        pairs = ("".join(syllables[i : i + 2]) for i in range(0, len(syllables), 2))
        return f" {' '.join(pairs)} "

    return anyascii(re.sub(f"{known}|的|(?:(?!{known}|的)[{_HAN}])+", spell, text))


if __name__ == "__main__":
    sys.stdout.buffer.write(_romanize(sys.stdin.buffer.read().decode()).encode())
