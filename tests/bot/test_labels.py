"""Options that begin alike are told apart on a narrow screen."""

import pytest

from bot.surfaces.discord.formatting.labels import distinct

LONG = "Move the sessions to the new store and keep the old table "


@pytest.mark.parametrize(
    "labels, shown",
    [
        (["Redis（推荐）", "Redis Cluster"], ["Redis（推荐）", "Redis Cluster"]),
        (
            [f"{LONG}a week", f"{LONG}for good", "No"],
            ["1. …d table a week", "2. …d table for good", "3. No"],
        ),
        (
            ["把会话迁移到新的存储并且把旧表保留", "把会话迁移到新的存储并且把旧表删除"],
            ["1. …的存储并且把旧表保留", "2. …的存储并且把旧表删除"],
        ),
        (["Same", "Same"], ["1. Same", "2. Same"]),
    ],
)
def test_a_label_shows_where_it_differs(labels, shown):
    assert distinct(labels) == shown
