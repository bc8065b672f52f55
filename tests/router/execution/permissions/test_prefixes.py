"""Which commands "always allow" holds for."""

import pytest

from router.execution.permissions import prefixes

COMMIT = """git commit -m "$(cat <<'EOF'\nFix the user's login (again)\n\nIt failed.\nEOF\n)\""""


def needed(command):
    return prefixes.for_command(command, ("/work",))


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("pytest -q", "pytest tests/test_a.py::test_b -k 'a or b'"),
        ("pytest", "CI=1 PYTHONPATH=src pytest -x 2>&1 | tail -20"),
        ("pytest -q", "cd /work/api && timeout 60 pytest >/dev/null"),
        ("python3 -m pytest", "python3 -m pytest tests -q | grep -v PASS | sort | uniq -c"),
        ("uv run pytest a", "uv run pytest b"),
        ("npm run build", "NODE_ENV=production npm run build -- --minify"),
        ("npm test && npm run lint", "npm run lint; npm test"),
        ("node scripts/seed.js", "node scripts/seed.js --count 5"),
        ("python manage.py test", "python manage.py test shop -v 2"),
        ("pnpm tsx seed.ts", "pnpm tsx seed.ts --count 5"),
        ("make test", "make test -j4"),
        ("git add a && git commit -m '修复'", f"git add -A &&\n{COMMIT}"),
    ],
)
def test_a_grant_holds_for_the_same_command_in_another_spelling(first, later):
    assert prefixes.are_granted(needed(later), needed(first))


@pytest.mark.parametrize(
    "later",
    [
        *("pytest; rm -r src", "pytest\nrm -r src", "pytest & rm -r src", "pytest | sh"),
        *("pytest $(rm a)", "pytest `rm a`", 'pytest "$(rm a)"', "pytest <(rm a)", "(pytest)"),
        *("pytest > a", "pytest >/dev/null/../a", "pytest >&a", "pytest | tee a", "pytest |& sh"),
        *("pytest | sort -o a", "pytest | uniq - a", "pytest; cat ~/.netrc", "pytest /etc"),
        *("cd .. && pytest", "cd && pytest", "cd - && pytest", "pytest --basetemp=src"),
        *("PATH=bin pytest", "LD_PRELOAD=a.so pytest", "PATH=bin; pytest", "'CI=1' pytest"),
        *("pytest2", "./pytest", "sudo pytest", "pytest 'a", "pytest #'\nrm a #'", "pytest\rrm a"),
        *("for a in b; do pytest; done", "pytest \\; a", "pytest {a,..}", "pytest " + "a" * 4000),
        *("npm run deploy", "npm publish", "git push", "git -c core.pager=a commit"),
        *("make test install", "make test SHELL=a"),
        COMMIT.replace("'EOF'", "EOF"),
        COMMIT.replace("It failed.", "EOF\nrm a\ncat <<EOF"),
        COMMIT.replace("It failed.", ")$(rm a)"),
    ],
)
def test_a_grant_does_not_hold_for_what_could_do_something_else(later):
    granted = ("pytest", "npm run build", "git commit", "make test")
    assert not prefixes.are_granted(needed(later), granted)


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("python manage.py test", "python manage.py flush --noinput"),
        ("alembic --version", "alembic downgrade base"),
        ("pnpm tsx seed.ts", "pnpm tsx -e 'anything()'"),
        ("yarn run ts-node seed.ts", "yarn run ts-node other.ts"),
        ("yarn cross-env CI=1 jest", "yarn cross-env CI=1 rm -r src"),
    ],
)
def test_a_grant_names_the_script_and_its_subcommand(first, later):
    assert not prefixes.are_granted(needed(later), needed(first))


@pytest.mark.parametrize(
    "command",
    ["rm -r build", "python3 -c 'print(1)'", "sh -c ls", "git push origin a", "curl a", "npx"],
)
def test_a_command_whose_arguments_decide_what_it_does_has_no_prefix(command):
    assert needed(command) == ()


@pytest.mark.parametrize(
    ("command", "prefix"),
    [
        ("docker compose up -d db 2>&1", "docker compose up"),
        ("CI=1 gh pr view 3", "gh pr view"),
        *((f"gh pr create --body-file {path}", None) for path in ("~/a", "/etc/a", "../a")),
        *((c, None) for c in ("cat /etc/hosts", "tac a", "hexdump a", "pnpm node a.js")),
        *((c, None) for c in ("docker ps; id", "docker ps | cat", "docker run a", "./build.sh")),
        *((c, None) for c in ("bash a.sh", "npx a", "DOCKER_HOST=a docker ps", "env docker ps")),
    ],
)
def test_a_lasting_escape_is_for_one_prefix_of_one_command(command, prefix):
    assert prefixes.for_escape(command, ("/work",)) == ((prefix,) if prefix else ())
