"""Telegram Desktop's export of a channel or group, alone or among an account's chats."""

from dlocrl.readers.json_records import Json, objects, path
from dlocrl.readers.platforms.base import Contents, PostFormat, Skip, escaped, prefixed
from dlocrl.readers.values import id_of

_chats, _left_chats = path("chats.list"), path("left_chats.list")


def _text(message: Json) -> object:
    """A message's text, which if formatted is a list of plain strings and marked runs."""
    if isinstance(text := message.get("text"), list):
        text = "".join(str(part.get("text", "") if isinstance(part, dict) else part) for part in text)
    return escaped(text)


def _format(warning: str = "") -> PostFormat:
    return PostFormat(
        "a Telegram export",
        "telegram",
        warning=warning,
        tweet_id=lambda message: (own := id_of(message.get("id"))) and f"telegram:{message['chat']}/{own}",
        text=_text,
        created_at="date_unixtime date",
        author_id=lambda message: prefixed("telegram", message.get("from_id")),
        lat="location_information.latitude",
        lon="location_information.longitude",
        edited_at="edited_unixtime edited",
        is_retweet=lambda message: "forwarded_from" in message,
        retweeted_author_id=lambda message: prefixed("telegram", message.get("forwarded_from_id")),
    )


_MESSAGE = _format()
_OLDER_MESSAGE = _format(
    "this older Telegram export has the exporter's local times. They are read in time_zone under [columns] "
    "in dlocrl.toml, or else as UTC."
)


def contents(record: Json) -> Contents:
    is_chat = isinstance(record.get("messages"), list) and "type" in record and "id" in record
    for chat in [record] if is_chat else objects(_chats(record)) + objects(_left_chats(record)):
        is_shared = str(chat.get("type")).endswith(("group", "channel"))
        for message in objects(chat.get("messages")) or [{}]:
            if not is_shared:
                yield Skip("Telegram chats that are not a channel or a group were skipped."), message
            elif "text" not in message or message.get("type") == "service":
                yield Skip(), message
            else:
                yield (
                    _MESSAGE if "date_unixtime" in message else _OLDER_MESSAGE,
                    message | {"chat": id_of(chat.get("id"))},
                )
