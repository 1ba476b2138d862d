"""Draws the README's chart from the first table of docs/cpu-speed.md.

python3 bench/chart.py >docs/speed.svg
"""

from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs" / "cpu-speed.md"
ENGINES = {"Ingot": "#d9730d", "ik_llama.cpp": "#6b7f95", "llama.cpp": "#aab6c3"}
PANELS = {"Prefill 512": "Reading a prompt of 512 tokens", "Decode": "Writing"}
PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, BAR_HEIGHT, GROUP_HEIGHT, TOP = 380, 76, 250, 15, 62, 68


def figures(measure: str) -> dict[str, list[int]]:
    """For each weight type, each engine's tokens a second."""
    rows = [
        line.strip("| ").split(" | ") for line in PAGE.read_text().splitlines() if line.startswith(f"| {measure}, ")
    ]
    return {row[0].split(", ")[1]: [int(cell) for cell in row[1 : 1 + len(ENGINES)]] for row in rows}


def text(x: float, y: float, words: object, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{words}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{BAR_HEIGHT - 2}" fill="{colour}"/>'


def panel(left: int, measure: str) -> list[str]:
    rows = figures(measure)
    scale = BAR_WIDTH / max(map(max, rows.values()))
    shapes = [text(left, TOP - 12, PANELS[measure], ' font-weight="bold"')]
    for group, (weight_type, speeds) in enumerate(rows.items()):
        top = TOP + group * GROUP_HEIGHT
        shapes.append(text(left, top + BAR_HEIGHT + 11, weight_type))
        for place, (speed, colour) in enumerate(zip(speeds, ENGINES.values(), strict=True)):
            y = top + place * BAR_HEIGHT
            shapes += [
                bar(left + LABEL_WIDTH, y, speed * scale, colour),
                text(left + LABEL_WIDTH + speed * scale + 5, y + 11, speed),
            ]
    return shapes


def main() -> None:
    width, height = PANEL_WIDTH * len(PANELS) + 16, TOP + 3 * GROUP_HEIGHT
    shapes = [f'<rect width="{width}" height="{height}" fill="white"/>']
    shapes.append(text(16, 25, "Tokens a second, for a 1B model on two Zen 5 cores"))
    for place, (engine, colour) in enumerate(ENGINES.items()):
        x = PANEL_WIDTH + 16 + 120 * place
        shapes += [bar(x, 14, BAR_HEIGHT - 2, colour), text(x + 18, 25, engine)]
    for place, measure in enumerate(PANELS):
        shapes += panel(16 + place * PANEL_WIDTH, measure)
    style = 'font-family="sans-serif" font-size="13" fill="#222"'
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" {style}>',
        *shapes,
        "</svg>",
        sep="\n",
    )


if __name__ == "__main__":
    main()
