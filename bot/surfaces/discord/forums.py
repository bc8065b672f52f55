"""A forum channel takes no messages, so the bot creates posts: for its notices, and for forks."""

from __future__ import annotations

import discord

from bot.surfaces.discord.rest import Rest

TITLE_MARK = "📣"  # begins the post's title, in any language


async def notice_post(rest: Rest, forum_id: int, title: str, text: str) -> int:
    """The id of the bot's post, found or created. Searching first keeps a retry from making two."""

    def is_notice_post(post: discord.Thread) -> bool:
        is_named = post.owner_id == rest.me and post.name.startswith(TITLE_MARK)
        return is_named and post.parent_id == forum_id and not post.locked

    async with rest.call(3) as client:
        forum = await client.fetch_channel(forum_id)
        assert isinstance(forum, discord.ForumChannel)
        for post in await forum.guild.active_threads():
            if is_notice_post(post):
                return post.id
        async for post in forum.archived_threads(limit=200):
            if is_notice_post(post):
                return post.id
        return await _create(forum, f"{TITLE_MARK} {title}", text)


async def post_for(rest: Rest, forum_id: int, message: int, title: str, text: str) -> int:
    """The id of the post that follows `message`, found from an earlier try or created."""
    async with rest.call(3) as client:
        forum = await client.fetch_channel(forum_id)
        assert isinstance(forum, discord.ForumChannel)
        for post in await forum.guild.active_threads():
            is_ours = (post.owner_id, post.parent_id, post.name) == (rest.me, forum_id, title)
            if is_ours and post.id > message:
                return post.id
        return await _create(forum, title, text)


async def _create(forum: discord.ForumChannel, title: str, text: str) -> int:
    tags = [tag for tag in forum.available_tags if not tag.moderated]
    created = await forum.create_thread(
        name=title,
        content=text,
        auto_archive_duration=10080,
        applied_tags=tags[:1] if forum.flags.require_tag else [],
    )
    return created.thread.id
