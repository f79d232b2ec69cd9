"""`dlocrl explain`: each span, its candidates and their scores, for a terminal."""

import textwrap

from dlocrl.api import Mention
from dlocrl.export import text_table
from dlocrl.plain_text import one_line

HEADERS = ("candidate", "poi_id", "linker", "final")


def describe(text: str, mentions: list[Mention]) -> str:
    for mention in reversed(mentions):
        text = f"{text[: mention.char_start]}[{mention.mention}]{text[mention.char_end :]}"
    return "\n\n".join(
        [one_line(text), *(map(_describe_one, mentions) if mentions else ["No place is named."])]
    )


def _describe_one(mention: Mention) -> str:
    lines = [one_line(_verdict(mention))]
    if mention.candidates:
        rows = [(c.poi_name, c.poi_id, f"{c.score:.3f}", f"{c.probability:.3f}") for c in mention.candidates]
        lines.append(text_table(rows, HEADERS, [False, False, True, True]))
    if mention.is_changed_by_geopl:
        first = max(mention.candidates, key=lambda candidate: candidate.score)
        overruled = one_line(f"{first.poi_name} ({first.poi_id})")
        lines.append(f"Geo-PL changed the choice: alone, the linker preferred {overruled}.")
    elif mention.candidates:
        lines.append("Geo-PL changed nothing.")
    span = f"characters {mention.char_start} to {mention.char_end}, confidence {mention.confidence:.2f}"
    return f"[{one_line(mention.mention)}] {span}\n" + textwrap.indent("\n".join(lines), "  ")


def _verdict(mention: Mention) -> str:
    if mention.link_status == "linked":
        return (
            f"linked to {mention.poi_name} ({mention.poi_id}), link confidence {mention.link_confidence:.2f}"
        )
    if mention.link_status == "ambiguous":
        return f"ambiguous: some branch of {mention.chain}" if mention.chain else "ambiguous"
    return (
        "nil: no candidate is likely enough" if mention.candidates else "nil: the catalogue has no candidate"
    )
