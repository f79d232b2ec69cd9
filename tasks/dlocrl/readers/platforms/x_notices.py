"""X's compliance events, from API v1.1 and v2, GNIP and batch jobs."""

from collections.abc import Iterable

from dlocrl.readers.json_records import Json, path
from dlocrl.readers.platforms.base import Contents, Notice, Skip
from dlocrl.readers.values import id_of

# Events that withhold name countries. Where the data will be shown is not known, so they hold everywhere.
_KINDS = {
    "delete": "delete",
    **dict.fromkeys(("status_withheld", "withheld", "drop"), "withheld"),
    **dict.fromkeys(("user_delete", "user_protect", "user_suspend", "user_withheld"), "author"),
    **dict.fromkeys(("tweet_edit", "post_edit"), "edit"),
    "scrub_geo": "scrub_geo",
    **dict.fromkeys(("undrop", "user_undelete", "user_unprotect", "user_unsuspend"), "restore"),
}
_RESTORE = Skip("events that undo a deletion, suspension or drop were skipped: what has gone stays out.")
_post = path("status.id_str status.id tweet.id post.id id_str id")
_poster = path("status.user_id_str status.user_id tweet.author_id post.author_id user_id_str user_id")
_user = path("user.id_str user.id user_id_str user_id id_str id")
_last_post = path("up_to_status_id_str up_to_status_id up_to_tweet_id up_to_post_id")
_versions = path("edit_tweet_ids edit_post_ids")
_gnip_object = path("object.id")

# Accounts were numbered in turn, below this, until 2016. Posts passed it in October 2009.
_LAST_COUNTED_ACCOUNT = 5 * 10**9
_LAST_ACCOUNT_OF_2009 = 10**8
# Since then, accounts and posts get ids of the same form, which start here.
_FIRST_SHARED_ID = 69 * 10**16


def contents(record: Json) -> Contents:
    if record.get("action") == "delete":
        yield from ((notice, record) for notice in _batch_row(record))
    elif isinstance(verb := record.get("verb"), str) and verb in _KINDS and _gnip_object(record):
        yield from contents({verb: {"id": str(_gnip_object(record)).rpartition(":")[2]}})
    for name in _KINDS.keys() & record.keys() if "id" not in record else ():
        if isinstance(event := record[name], dict):
            yield from ((kind, record) for kind in _event(_KINDS[name], event))


def superseded(versions: Iterable[object]) -> list[str]:
    """The ids of a post's versions, but for the newest, which is the highest."""
    ids = {one for one in map(id_of, versions) if one and one.isdecimal()}
    return sorted(ids, key=lambda one: (len(one), one))[:-1]


def _event(kind: str, event: Json) -> list[Notice] | list[Skip]:
    if kind == "restore":
        return [_RESTORE]
    if "direct_message" in event or "favorite" in event:
        return [Skip()]
    if kind == "author":
        return [Notice(kind, author_id=_user(event))]
    if kind == "scrub_geo":
        # With no author, the notice would be taken for that of one post.
        return [Notice(kind, _user(event) and _last_post(event), _user(event))]
    if kind == "edit":
        versions = _versions(event) if isinstance(_versions(event), list) else []
        known = (*versions, event.get("initial_tweet_id"), _post(event))
        return [Notice(kind, version) for version in superseded(known) or [""]]
    return [Notice(kind, _post(event), _poster(event))]


def _batch_row(row: Json) -> list[Notice]:
    """Jobs on posts and on accounts give rows of one form, so the id and its date must tell them apart.

    Where they cannot, the row holds for both: since 2016, an id belongs to only one post or account.
    """
    named = id_of(row.get("id")) or ""
    if not (named.isascii() and named.isdigit() and len(named) <= 20):
        return [Notice("delete")]
    number, is_scrub = int(named), row.get("reason") == "scrub_geo"
    of_post = Notice("scrub_geo" if is_scrub else "delete", named)
    of_account = Notice("scrub_geo" if is_scrub else "author", author_id=named)
    if number >= _FIRST_SHARED_ID or (number < _LAST_COUNTED_ACCOUNT and not row.get("created_at")):
        return [of_post, of_account]
    is_early_post = number > _LAST_ACCOUNT_OF_2009 and str(row.get("created_at")) < "2009-11"
    return [of_post if is_early_post or number >= _LAST_COUNTED_ACCOUNT else of_account]
