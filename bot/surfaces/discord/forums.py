"""A forum takes no messages of its own, so what is meant for it goes to one post of the bot's."""

from __future__ import annotations

import discord

from bot.surfaces.discord.rest import Rest

MARK = "📣"  # begins the post's title, in any language


async def notice_post(rest: Rest, forum_id: int, title: str, text: str) -> int:
    """It is looked for first, so that a try whose reply was lost leaves no second one."""

    def is_ours(post: discord.Thread) -> bool:
        is_named = post.owner_id == rest.me and post.name.startswith(MARK)
        return is_named and post.parent_id == forum_id and not post.locked

    async with rest.call(3) as client:
        forum = await client.fetch_channel(forum_id)
        assert isinstance(forum, discord.ForumChannel)
        for post in filter(is_ours, await forum.guild.active_threads()):
            return post.id
        async for post in forum.archived_threads(limit=200):
            if is_ours(post):
                return post.id
        tags = [tag for tag in forum.available_tags if not tag.moderated]
        made = await forum.create_thread(
            name=f"{MARK} {title}",
            content=text,
            auto_archive_duration=10080,
            applied_tags=tags[:1] if forum.flags.require_tag else [],
        )
    return made.thread.id
