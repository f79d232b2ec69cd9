"""`dlocrl read`: what a dump yields, without a workspace."""

import logging
import sys
from pathlib import Path

from dlocrl.plain_text import json_text
from dlocrl.readers import read_posts

logger = logging.getLogger(__name__)
MAX_REJECTS_SHOWN = 50


def print_posts(path: Path) -> None:
    posts = rejects = notices = 0
    for batch in read_posts(path):
        sys.stdout.writelines(json_text(post) + "\n" for post in batch.posts.to_pylist())
        for warning in batch.warnings:
            logger.warning("%s", warning)
        for reject in batch.rejects[: max(0, MAX_REJECTS_SHOWN - rejects)].to_pylist():
            logger.warning("%s, line %s: %s", path.name, reject["line"], reject["reason"])
        posts += len(batch.posts)
        rejects += len(batch.rejects)
        notices += len(batch.notices)
    if rejects > MAX_REJECTS_SHOWN:
        logger.warning("%s more rows were rejected.", f"{rejects - MAX_REJECTS_SHOWN:,}")
    logger.info("%s", f"Posts: {posts:,}. Rejected: {rejects:,}. Delete and scrub notices: {notices:,}.")
