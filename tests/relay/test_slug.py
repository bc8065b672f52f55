"""Titles become short, safe names without loading the dictionaries."""

import re
import subprocess
import sys

import pytest

from relay.slug import slugify


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("登录 rebuild", "denglu-rebuild"),
        ("登录重构", "denglu-chonggou"),
        ("修复支付回调", "xiufu-zhifu-huidiao"),
        ("给数据库加API的缓存", "gei-shujuku-jia-api-de-huancun"),
        ("今天天气好", "jintian-tianqi-hao"),
        ("重试重置重写重连", "chongshi-chongzhi-chongxie-chonglian"),
        ("重命名重定向长连接", "chongmingming-chongdingxiang"),
        ("长连接命令行", "changlianjie-minglinghang"),
        ("调优还款弹窗", "tiaoyou-huankuan-tanchuang"),
        ("銀行重構彈窗", "yinhang-chonggou-tanchuang"),
        ("权重置零", "quanzhong-zhiling"),
        ("音乐会计绿色", "yinyue-kuaiji-lvse"),
        ("快乐开会", "kuaile-kaihui"),
        ("Café déjà vu", "cafe-deja-vu"),
        ("Ｆｉｘ　ＡＰＩ２", "fix-api2"),
        ("../../etc/passwd", "etc-passwd"),
        ("--a\0b--", "a-b"),
        ("", "iteration"),
        ("。。。", "iteration"),
    ],
)
def test_a_title_is_spelled_word_by_word(title, expected):
    assert slugify(title) == expected


@pytest.mark.parametrize("title", ["🚀🔥", "ログイン", "로그인", "登\0录\ud800", "𠮷", "长" * 100])
def test_any_script_gives_a_safe_name(title):
    name = slugify(title)
    assert re.fullmatch("[a-z0-9]+(-[a-z0-9]+)*", name)
    assert len(name) <= 40
    assert name != "iteration"


def test_a_long_title_is_cut_between_words_where_it_has_them():
    assert slugify("rebuild " * 20) == "-".join(["rebuild"] * 5)
    assert slugify(f"a {'b' * 38} c") == f"a-{'b' * 38}"
    assert slugify("x" * 100) == "x" * 40


def test_the_dictionaries_are_never_loaded():
    script = (
        "import sys; from relay.slug import slugify;"
        "print(slugify('登录'), 'pypinyin' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "denglu False\n"
