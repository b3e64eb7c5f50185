"""Draws features by interfaces as an SVG. Its colours read on white and on black alike."""

import math
from html import escape
from typing import Any

from measure import milliseconds

GREY = "#7d8590"
COLOURS = {
    "Command": "#2f81f7",
    "MCP": "#e8710a",
    "HTTP": "#2da44e",
    "SDK": "#bf5af2",
    "SDK over HTTP": "#e5487f",
}
WIDTH, LEFT, RIGHT, TOP, ROW = 880, 232, 660, 74, 28


def text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
    words = escape(words.replace("`", ""))
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}" {style}>{words}</text>'


def line(x1: float, y1: float, x2: float, y2: float, opacity: float) -> str:
    return f'<path d="M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}" stroke="{GREY}" opacity="{opacity}"/>'


def dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3.5" fill="{colour}"/>'


def square(x: float, y: float) -> str:
    return f'<rect x="{x - 4.5:.1f}" y="{y - 4.5:.1f}" width="9" height="9"/>'


def legend() -> list[str]:
    parts, x = [], LEFT
    for name, colour in COLOURS.items():
        parts += [dot(x, 20, colour), text(x + 9, 20, name)]
        x += 32 + 8 * len(name)
    return [*parts, square(x, 20), text(x + 10, 20, "Baseline")]


def draw(rows: list[dict[str, Any]]) -> str:
    """Each row has a `title`, a `baseline`, and the median seconds of `theirs` and of `ours`."""
    everything = [time for row in rows for time in (row["theirs"], *row["ours"].values())]
    least, most = min(0.001, *everything), max(1, *everything)

    def place(time: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(time / least) / math.log(most / least)

    bottom, bold = TOP + ROW * len(rows) - ROW // 2, 'font-weight="bold"'
    parts = [*legend(), text(8, 48, "Median time, log scale", style=bold)]
    parts.append(text(RIGHT + 18, 48, "The command", style=bold))
    for time, label in (0.001, "1 ms"), (0.01, "10 ms"), (0.1, "100 ms"), (1, "1 s"):
        parts += [
            line(place(time), 60, place(time), bottom, 0.3),
            text(place(time), 48, label, "middle"),
        ]

    for n, row in enumerate(rows):
        y, ours, theirs = TOP + ROW * n, row["ours"]["Command"], row["theirs"]
        parts += [
            text(8, y, row["title"]),
            line(place(ours), y, place(theirs), y, 0.6),
            square(place(theirs), y),
        ]
        for rank, (name, colour) in enumerate(COLOURS.items()):
            if name in row["ours"]:
                parts.append(dot(place(row["ours"][name]), y + 3.5 * (rank - 2), colour))
        ratio = f"{theirs / ours:.{0 if theirs >= 10 * ours else 1}f}×"
        parts.append(text(RIGHT + 68, y, f"{milliseconds(ours)} ms", "end"))
        parts += [text(RIGHT + 118, y, ratio, "end", bold), text(RIGHT + 124, y, row["baseline"])]

    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 8}" '
        f'width="{WIDTH}" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="{GREY}">'
    )
    return "\n".join([head, *parts, "</svg>\n"])
