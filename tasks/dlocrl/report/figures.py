"""The report's Plotly figures."""

import html
import math
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import pairwise

import plotly.graph_objects as go

from dlocrl.report.extent import Extent
from dlocrl.report.findings import TREND_VENUES, Findings, Row

INK, MUTED, GRID, BACKDROP, OTHER = "#17222e", "#5d6b7a", "#e8ecf0", "#b4bfca", "#566579"
# The Okabe-Ito colours, which people with colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
FONT = "Inter, system-ui, sans-serif"
LARGEST_MARKER, SMALLEST_MARKER = 32, 5
MAP_LABELS = 10
TIME_TICKS = 6
LONG_GAP_DAYS, GAP_SLOTS = 7, 3


def figures(findings: Findings) -> dict[str, go.Figure]:
    """Each figure that has data, by the id of its place on the page."""
    drawn = {}
    if findings.extent:
        drawn["map"] = venue_map(findings, findings.extent)
    if findings.days:
        drawn["days"] = daily_authors(findings)
    if findings.venue_days:
        drawn["venue-days"] = venue_trends(findings)
    return drawn


def label(text: str, width: int = 60) -> str:
    """Plotly reads tags and links in any text that it draws."""
    return html.escape(text if len(text) <= width else text[: width - 1].rstrip() + "…", quote=False)


def venue_map(findings: Findings, extent: Extent) -> go.Figure:
    venues = [venue for venue in findings.venues if venue["lat"] is not None]
    common = Counter(venue["category"] for venue in venues[:100] if venue["category"])
    colours = {name: colour for (name, _), colour in zip(common.most_common(), COLOURS, strict=False)}
    figure = _figure(dragmode="pan", margin={"l": 0, "r": 0, "t": 0, "b": 0}, plot_bgcolor="#f4f7fa")
    figure.add_scatter(
        **_points(findings.backdrop),
        marker={"size": 2.5 if len(findings.backdrop) > 2_000 else 4, "color": BACKDROP},
        hoverinfo="skip",
        showlegend=False,
    )
    # The remainder is drawn first, so that it lies under the named categories, and is listed last.
    for category in (None, *colours):
        group = [v for v in venues if (v["category"] if v["category"] in colours else None) == category]
        shares = (venue["author_count"] / venues[0]["author_count"] for venue in group)
        figure.add_scatter(
            **_points(group),
            name=label(category or ("Other" if colours else "Venue"), 24),
            legendrank=1 if category else 2,
            marker={
                "size": [
                    round(max(LARGEST_MARKER * math.sqrt(share), SMALLEST_MARKER), 1) for share in shares
                ],
                "color": colours.get(category, OTHER if colours else COLOURS[0]),
                "opacity": 0.75,
                "line": {"color": "white", "width": 0.8},
            },
            hovertext=[
                f"<b>{label(venue['name'])}</b><br>{label(venue['category'] or 'No category')}<br>"
                f"Authors: {venue['author_count']:,}<br>Mentions: {venue['mention_count']:,}"
                for venue in group
            ],
            hoverinfo="text",
        )
    for venue in _spread_out(venues, extent):
        figure.add_annotation(
            x=venue["lon"], y=venue["lat"], text=label(venue["name"], 32), ax=0, ay=-24, **_CALLOUT
        )
    figure.update_xaxes(range=[extent.west, extent.east], **_GRATICULE)
    figure.update_yaxes(
        **_GRATICULE,
        range=[extent.south, extent.north],
        scaleanchor="x",
        scaleratio=1 / extent.longitude_scale,
    )
    return figure.update_layout(
        legend={"orientation": "h", "y": 0, "yanchor": "top", "itemsizing": "constant"}
    )


def daily_authors(findings: Findings) -> go.Figure:
    authors = {day["local_day"]: day["author_count"] for day in findings.days}
    slots = timeline(list(authors))
    figure = _time_figure(slots)
    figure.add_bar(
        y=[authors.get(day) for day in slots],
        hovertext=[_hover(day, authors.get(day)) for day in slots],
        hoverinfo="text",
        marker_color=COLOURS[0],
    )
    for spike in findings.spikes[:1]:
        slot, name = slots.index(spike["local_day"]), label(spike["name"] or spike["poi_id"], 32)
        side = {"ax": -24, "xanchor": "right"} if slot > len(slots) / 2 else {"ax": 24, "xanchor": "left"}
        figure.add_annotation(x=slot, y=authors[slots[slot]], text=name, ay=-12, **side, **_CALLOUT)
    return figure.update_yaxes(gridcolor=GRID, zerolinecolor=GRID, nticks=6)


def venue_trends(findings: Findings) -> go.Figure:
    counts = {(row["poi_id"], row["local_day"]): row["author_count"] for row in findings.venue_days}
    covered = {day["local_day"] for day in findings.days}
    slots, venues = timeline(sorted(covered)), findings.venues[:TREND_VENUES]
    # A day that no dump covers is a blank, not a zero.
    grid = [[counts.get((v["poi_id"], day), 0) if day in covered else None for day in slots] for v in venues]
    figure = _time_figure(slots)
    figure.add_heatmap(
        z=grid,
        hovertext=[list(map(_hover, slots, row)) for row in grid],
        hoverinfo="text",
        hoverongaps=False,
        zmin=0,
        # The scale rises early, or one spike would wash out every ordinary day.
        colorscale=[(0, "#eef3f7"), (0.12, "#9cc9e5"), (0.45, COLOURS[0]), (1, "#06304d")],
        colorbar={"thickness": 8, "outlinewidth": 0, "nticks": 5},
        xgap=2 if len(slots) < 100 else 0,
        ygap=2,
    )
    names = [label(venue["name"], 28) + " " for venue in venues]
    return figure.update_yaxes(
        tickvals=list(range(len(venues))),
        ticktext=names,
        autorange="reversed",
        showgrid=False,
        zeroline=False,
    )


def timeline(days: list[date]) -> list[date | None]:
    """Every day from the first to the last, but a long time with no tweets shrinks to a few blanks."""
    slots: list[date | None] = [days[0]]
    for before, day in pairwise(days):
        step = (day - before).days
        between = [before + timedelta(days=offset) for offset in range(1, min(step, LONG_GAP_DAYS))]
        slots += [*(between if step <= LONG_GAP_DAYS else [None] * GAP_SLOTS), day]
    return slots


def _hover(day: date | None, authors: int | None) -> str:
    return f"{day:%a} {written(day)}<br>Authors: {authors:,}" if day and authors is not None else ""


def written(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


_GRATICULE = {
    "gridcolor": "#e2e8ee",
    "zeroline": False,
    "nticks": 7,
    "ticklabelposition": "inside",
    "ticksuffix": "°",
    "tickfont": {"size": 10, "color": "#8794a2"},
}
_CALLOUT = {
    "font": {"size": 11, "color": INK},
    "bgcolor": "rgba(255,255,255,0.85)",
    "arrowcolor": MUTED,
    "arrowwidth": 1,
}


def _figure(**layout: object) -> go.Figure:
    figure = go.Figure(layout={"template": "none", "font": {"family": FONT, "color": MUTED}, **layout})
    hover = {"bgcolor": "white", "bordercolor": GRID, "font": {"family": FONT, "color": INK}}
    return figure.update_layout(hoverlabel=hover)


def _time_figure(slots: list[date | None]) -> go.Figure:
    figure = _figure(margin={"l": 8, "r": 8, "t": 12, "b": 8}, bargap=0.15 if len(slots) < 100 else 0)
    dated = [(slot, written(day)) for slot, day in enumerate(slots) if day]
    places, texts = zip(*dated[:: math.ceil(len(dated) / TIME_TICKS)], strict=True)
    figure.update_xaxes(tickvals=places, ticktext=texts, ticks="outside", tickcolor=BACKDROP, automargin=True)
    figure.update_xaxes(range=[-0.5, len(slots) - 0.5], showgrid=False, zeroline=False)
    gaps = [slot for slot, day in enumerate(slots) if day is None][GAP_SLOTS // 2 :: GAP_SLOTS]
    line = {"color": BACKDROP, "width": 1, "dash": "dot"}
    shapes = [
        {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": line} for x in gaps
    ]
    return figure.update_layout(shapes=shapes).update_yaxes(fixedrange=True, automargin=True)


def _points(rows: list[Row]) -> Row:
    return {"x": [row["lon"] for row in rows], "y": [row["lat"] for row in rows], "mode": "markers"}


def _spread_out(venues: list[Row], extent: Extent) -> Iterator[Row]:
    """The leading venues whose names would not overlap when the map opens."""
    scale = extent.longitude_scale
    span = max(extent.north - extent.south, (extent.east - extent.west) * scale * 0.7)
    labelled: list[Row] = []
    for venue in venues[: 5 * MAP_LABELS]:
        is_clear = all(
            abs(venue["lat"] - other["lat"]) > 0.07 * span
            or abs(venue["lon"] - other["lon"]) * scale > 0.3 * span
            for other in labelled
        )
        if is_clear and len(labelled) < MAP_LABELS:
            labelled.append(venue)
            yield venue
