"""What is taken for a secret, in a text and in a project's env files, and what is not."""

import base64
import hashlib
import os
import re
import tempfile

import pytest

from relay import masking
from relay.agents.claude import wire
from relay.host import HostError
from relay.masking import LearningMask, Mask
from relay.processes import spawn
from relay.secrets import env_files, fingerprints
from relay.secrets.env_files import EnvFiles
from relay.workspace import Workspace


def noise(length, seed=""):
    """Made here, so that no scanner takes this file for a leak."""
    data = base64.b64encode(hashlib.shake_256(seed.encode()).digest(2 * length)).decode()
    return data.replace("+", "").replace("/", "")[:length]


HEX = hashlib.sha256(b"").hexdigest()
KEY_LINES = [noise(64, str(n)) for n in range(3)]
ARMOR = "RSA PRIVATE KEY-----"
PRIVATE_KEY = "\n".join([f"-----BEGIN {ARMOR}", *KEY_LINES, "AbC=", f"-----END {ARMOR}"])
TOKENS = [
    *(f"{start}{noise(36)}" for start in ("ghp_", "gho_", "github_pat_", "npm_", "hf_", "glpat-")),
    *(
        f"{start}{noise(48)}"
        for start in ("sk-", "sk-proj-", "sk-ant-api03-", "sk_live_", "pypi-Ag")
    ),
    f"sk-{HEX[:32]}",
    f"AKIA{noise(16).upper()}",
    f"AIza{noise(35)}",
    f"xoxb-1234567890-{noise(24)}",
    f"M{noise(25)}.{noise(6)}.{noise(38)}",
    f"eyJ{noise(20)}.eyJ{noise(40)}.{noise(43)}",
    f"{HEX[:32]}.{noise(16)}",
    PRIVATE_KEY,
    PRIVATE_KEY.replace("\n", "\\n"),
    PRIVATE_KEY.replace("\n", "\r\n+"),
]
ORDINARY = f"""
{HEX[:40]} {HEX} 3f2a9c1 123e4567-e89b-12d3-a456-426614174000 PORT=3000 DEBUG=true
NODE_ENV=production https://example.com:8443/a/b?c=d /var/lib/shop/data.db postgres shop_dev
git@github.com:me/shop.git ssh://git@host:22/x http://localhost:3000/@me redis://:${{PASSWORD}}@host
task-0123456789abcdef0123456789 sk-learn-is-a-library-for-python hf_hub_download npm_config_registry
token = getAccessTokenForUser2(request) password: string max_tokens=4096 Bearer authentication
-----BEGIN {ARMOR} is how such a file begins. claude-sonnet-4-5-20250929 created_at changeme
http://localhost:3000，联系me@example.com your-api-key-here 86400000 us-east-1 /run/secrets/db
"""
SETTINGS = f"""
PORT=3000\nDEBUG=true\nNODE_ENV=production\nDB_PASSWORD=postgres\nDB_USER=shop_dev\nDB_PASS=shop_dev
SITE=https://example.com:8443/a/b?c=d\nDATA=/var/lib/shop/data.db\nRELEASE={HEX[:40]}
TENANT=123e4567-e89b-12d3-a456-426614174000\nMODEL=claude-sonnet-4-5-20250929\nSORT_KEY=created_at
API_KEY=your-api-key-here\nSECRET=changeme\nTOKEN_TTL=86400000\nAWS_REGION=us-east-1\nEMPTY_TOKEN=
DB_SECRET=/run/secrets/db\nDATABASE_URL=postgres://postgres:postgres@localhost/shop
"""


def mask_for(root):
    mask = LearningMask()
    mask.learn(EnvFiles().fingerprints(str(root)))
    return mask


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:12])
@pytest.mark.parametrize("text", ["{}", "密钥是{}，请用它", "`{}` and _{}", "a\\n{} {}"])
def test_a_well_known_token_is_masked_wherever_it_stands(token, text):
    assert LearningMask()(text.replace("{}", token)) == text.replace("{}", "[secret]")


def test_only_the_secret_part_of_an_address_or_an_assignment_is_masked():
    for text in ("mysql://me:{}@db/x", "redis://:{}@db", "export API_KEY={}", "Bearer {}"):
        assert LearningMask()(text.format(noise(24))) == text.format("[secret]")


def test_ordinary_text_and_ordinary_settings_are_never_masked(tmp_path):
    (tmp_path / ".env").write_text(SETTINGS)
    assert mask_for(tmp_path)(ORDINARY) == ORDINARY


def test_what_a_worker_sends_back_keeps_its_tokens_so_that_an_approval_can_run():
    assert Mask(["its-own-key"])(f"its-own-key {TOKENS[0]}") == f"[secret] {TOKENS[0]}"


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("API_KEY={}", "a1b2c3d4e5"),
        ("export DB_PASSWORD='{}'  # for staging", "p@ss #w0rd!"),
        ('SESSION_SECRET = "{}"', "correct horse battery"),
        ("SMTP_PASS={} # mail", "hunter2"),
        ("# OLD_TOKEN={}", "tok-2024-abcdef"),
        ("ADMIN_PASSWORD={}", "我的密码123"),
        ("SERVICE_TOKEN={}", "123e4567-e89b-12d3-a456-426614174000"),
        ("AWS_SECRET_ACCESS_KEY={}", "/Jalr1UtnF/K7MDENG+bPxRfiCY"),
        ("ANYTHING={}", noise(32)),
        ("DATABASE_URL=postgres://shop:{}@db/shop", "S3cr3t-pw"),
        ("DATABASE_URL=postgres://shop:p%40ss-w0rd@db/shop", "p@ss-w0rd"),
        ("MAPS=https://example.com/v1?lang=en&api_key={}", "k3y-0f-maps"),
        ("DB=Server=db;User=sa;Password={};", "Tr0ub4dor!"),
        ("ALERT_WEBHOOK=https://example.com/hook/{}", noise(24)),
        ('ACCOUNT={{"client_secret": "{}"}}', "s3cr3t-of-json"),
        (f'SIGNING="{PRIVATE_KEY}"', KEY_LINES[1]),
        ('SIGNING="' + PRIVATE_KEY.replace("\n", "\\n") + '"', KEY_LINES[1]),
    ],
    ids=lambda text: text[:16],
)
def test_a_secret_is_found_however_its_file_writes_it(tmp_path, line, secret):
    text = f"\ufeff{line.format(secret)}\n\nPORT=3000\n".replace("\n", "\r\n")
    (tmp_path / ".env").write_bytes(text.encode())
    assert mask_for(tmp_path)(f"它是{secret}，3000") == "它是[secret]，3000"


def test_every_kind_of_env_file_is_read_but_no_template_dependency_or_pipe(tmp_path):
    read = [".env.local", ".envrc", "prod.env", ".dev.vars", "apps/web/.ENV.production"]
    unread = [".env.example", "sample.env", "node_modules/x/.env", "vite.env.ts"]
    for name in read + unread:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"KEY={noise(20, name)}")
    os.mkfifo(tmp_path / ".env")
    mask = mask_for(tmp_path)
    assert [name for name in read + unread if mask(noise(20, name)) == "[secret]"] == read


def test_a_package_has_the_secrets_at_the_top_of_its_repository(tmp_path):
    for folder in (".git", "packages/shop"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / ".env").write_text("TOKEN=t0p-level")
    assert mask_for(tmp_path / "packages/shop")("t0p-level") == "[secret]"


def test_a_second_look_lists_only_the_folder_that_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(env_files, "SETTLED", -1)
    (deep := tmp_path / "a/b").mkdir(parents=True)
    os.utime(deep, (0, 0))
    files, listed, scandir = EnvFiles(), [], os.scandir
    assert files.fingerprints(str(tmp_path)) == ()
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(path) or scandir(path))
    (deep / ".env").write_text("TOKEN=n3w-token")
    assert set(files.fingerprints(str(tmp_path))) == fingerprints.of("n3w-token")
    assert listed == [str(deep)]


def test_a_secret_is_remembered_by_the_next_process_without_being_stored(tmp_path):
    LearningMask(["an-old-key"], tmp_path).learn(fingerprints.of("r0tated-away"))
    assert LearningMask([], tmp_path)("an-old-key r0tated-away") == "[secret] [secret]"
    [file] = tmp_path.iterdir()
    assert file.stat().st_mode & 0o777 == 0o600
    assert "r0tated" not in file.read_text()


def test_a_key_that_was_cut_short_is_still_masked():
    key = f"{HEX[:32]}.{noise(16)}"
    mask = LearningMask([key])
    assert mask(f"use {key[:20]}… or …{key[-14:]}") == "use [secret]… or …[secret]"


@pytest.mark.parametrize("unit", ["eyJ", "sk-", "://a:", "a", " ", 'A="', f"-----BEGIN {ARMOR}\n"])
def test_a_huge_repetitive_text_is_got_through(tmp_path, unit):
    """Quadratic time would run into the suite's timeout."""
    text = unit * (1_000_000 // len(unit))
    (tmp_path / ".env").write_text(f"A_KEY={text}")
    assert mask_for(tmp_path)(f"{text} {TOKENS[0]}").endswith(" [secret]")


@pytest.mark.parametrize(
    "name",
    [".env", "a/.Env.Local", "PROD.ENV", ".envrc", "id_ed25519", ".ssh/deploy", "tls.KEY", "a.pem",
     ".npmrc", "config/Secrets.yml", "gcp-service-account.json", "credentials.json", "app.p12"],
)  # fmt: skip
async def test_a_private_file_is_not_given_out_even_through_a_link(site, tmp_path, name):
    root = tmp_path / "plain"
    (root / name).parent.mkdir(parents=True)
    (root / name).write_text(PRIVATE_KEY)
    (root / "report.txt").symlink_to(name)
    workspace = Workspace(str(root), str(root), str(tmp_path / "files"))
    for path in (name, "report.txt"):
        with pytest.raises(HostError, match="private"):
            await site.host.get_file(workspace, path, 10_000)


async def test_a_template_a_screenshot_and_a_report_are_given_out(site):
    workspace = Workspace(str(site.project), str(site.project), str(site.project / "files"))
    for name in (".env.example", "shot.png", "id_rsa.pub", "secrets.md", "talk.key", "cert.pem"):
        (site.project / name).write_bytes(b"PK")
        assert await site.host.get_file(workspace, name, 10) == b"PK"


@pytest.mark.parametrize("room", range(0, 45, 4))
def test_a_text_that_is_cut_before_it_is_masked_keeps_no_part_of_a_secret(room):
    secret = "Zq7-Kp2_Wm9/Xr4+Tb6.Nc8=Vd3"
    command = f"curl {'x' * (280 - room)} {secret} 然后继续"
    with tempfile.TemporaryFile() as output:
        output.write(f"出错 {secret} done".encode())
        cut = [wire.tool_started("Bash", {"command": command}).summary, spawn.tail(output, room)]

    for text in Mask([secret])(tuple(cut)):
        assert not re.search("Zq|d3", text)
    assert cut[0].startswith("Bash curl xxx")


def test_compact_json_is_cut_between_its_items():
    text = '{"error":"bad_key","key":"Zq7-Kp2_Wm9","status":401}'
    assert masking.head(text, 30) == '{"error":"bad_key","key":"'
    assert masking.tail(text, 20) == '","status":401}'
