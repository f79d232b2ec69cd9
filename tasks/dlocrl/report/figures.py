"""The report's Plotly figures."""

import html
import math
import textwrap
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta

import plotly.graph_objects as go

from dlocrl.report.extent import Extent
from dlocrl.report.findings import TREND_VENUES, Findings, Row

INK, MUTED, GRID, BACKDROP, OTHER = "#17222e", "#5d6b7a", "#e8ecf0", "#b4bfca", "#76869a"
# The Okabe-Ito colours, which people with colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
FONT = "Inter, system-ui, sans-serif"
LARGEST_MARKER, SMALLEST_MARKER = 38, 5
MAP_LABELS = 10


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
    return html.escape(text if len(text) <= width else textwrap.wrap(text, width - 1)[0] + "…", quote=False)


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
            x=venue["lon"], y=venue["lat"], text=label(venue["name"], 28), ax=0, ay=-24, **_CALLOUT
        )
    figure.update_xaxes(visible=False, range=[extent.west, extent.east])
    figure.update_yaxes(
        visible=False,
        range=[extent.south, extent.north],
        scaleanchor="x",
        scaleratio=1 / extent.longitude_scale,
    )
    return figure.update_layout(legend={"y": 0, "yanchor": "top", "itemsizing": "constant"})


def daily_authors(findings: Findings) -> go.Figure:
    authors = {day["local_day"]: day["author_count"] for day in findings.days}
    figure = _time_figure(list(authors))
    figure.add_bar(x=list(authors), y=list(authors.values()), name="Authors", marker_color=COLOURS[0])
    if findings.spikes:
        spike = findings.spikes[0]
        day, name = spike["local_day"], label(spike["name"] or spike["poi_id"], 28)
        figure.add_annotation(x=day, y=authors[day], text=name, ax=-30, ay=-16, xanchor="right", **_CALLOUT)
    return figure


def venue_trends(findings: Findings) -> go.Figure:
    counts = {(row["poi_id"], row["local_day"]): row["author_count"] for row in findings.venue_days}
    days = [day["local_day"] for day in findings.days]
    covered = set(days)
    # A day that no dump covers is a gap in the line, not a zero.
    axis = sorted(covered | {day + timedelta(days=1) for day in days[:-1]})
    figure = _time_figure(days)
    for venue, colour in zip(findings.venues[:TREND_VENUES], COLOURS, strict=False):
        figure.add_scatter(
            x=axis,
            y=[counts.get((venue["poi_id"], day), 0) if day in covered else None for day in axis],
            name=label(venue["name"], 28),
            mode="lines+markers",
            line={"color": colour, "width": 1.6},
            marker_size=3,
        )
    return figure


_CALLOUT = {
    "font": {"size": 11, "color": INK},
    "bgcolor": "rgba(255,255,255,0.85)",
    "arrowcolor": MUTED,
    "arrowwidth": 1,
}


def _figure(**layout: object) -> go.Figure:
    figure = go.Figure(layout={"template": "none", "font": {"family": FONT, "color": MUTED}, **layout})
    hover = {"bgcolor": "white", "bordercolor": GRID, "font": {"family": FONT, "color": INK}}
    return figure.update_layout(hoverlabel=hover, legend={"orientation": "h", "x": 0})


def _time_figure(days: list[date]) -> go.Figure:
    figure = _figure(hovermode="x unified", margin={"l": 44, "r": 12, "t": 12, "b": 32}, bargap=0.15)
    figure.update_xaxes(type="date", showgrid=False, hoverformat="%a %-d %b %Y")
    if (days[-1] - days[0]).days < 7:
        figure.update_xaxes(tickvals=days, tickformat="%-d %b %Y")
    figure.update_yaxes(gridcolor=GRID, zerolinecolor=GRID, rangemode="tozero", fixedrange=True)
    return figure.update_layout(legend={"y": 1, "yanchor": "bottom"})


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
