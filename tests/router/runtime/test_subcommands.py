import pytest

from router.runtime.subcommands import Subcommand, Subcommands

VERBS = Subcommands(
    alone=("list",),
    with_number=("remove", ""),
    with_name=("drop",),
    with_text=("add",),
    synonyms={"删除": "remove"},
)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" ＬＩＳＴ。", Subcommand("list")),
        ("Remove ＃３", Subcommand("remove", "3")),
        ("删除3", Subcommand("remove", "3")),
        ("12", Subcommand("", "12")),
        ("drop Limits.Runs", Subcommand("drop", "limits.runs")),
        ("ＡＤＤ Ｋeep  This\n", Subcommand("add", "Ｋeep  This")),
    ],
)
def test_a_verb_is_found_however_it_is_typed_and_text_stays_as_it_was(typed, meant):
    assert VERBS.parse(typed) == meant


@pytest.mark.parametrize(
    "typed", ["", "list 3", "remove", "remove x", "remove 1234567890", "drop", "add ", "address"]
)
def test_a_verb_with_the_wrong_operand_is_no_subcommand(typed):
    assert VERBS.parse(typed) is None


def test_the_number_may_come_first_only_where_the_command_allows_it():
    assert VERBS.parse("3 remove") is None
    assert Subcommands(with_number=("off",), number_first=True).parse("3 off").number == 3
