"""The scale target: a square grid of dots, with rulers that show whether it printed true."""

PITCH_MM = 2.5
DOT_MM = 1.25
RULER_MM = 100

_DOTS_A_SIDE = 29
_PAGE_MM = (170, 165)
"""Inside the margins of both A4 and Letter, so that no printer has cause to shrink it."""
_GRID_CORNER_MM = (55, 67)
_RULER_CORNER_MM = (30, 45)

_INSTRUCTIONS = (
    "1. Print at 100% (actual size, not “fit to page”) on plain paper or film.",
    f"2. Measure both rulers. They must agree; if they are not {RULER_MM} mm, enter their length.",
    "3. Cut along the dashes. Lay the dots flat on the diffuser, facing the camera,",
    "at the height of the finger’s skin. They may be turned any way.",
)


def target_svg() -> str:
    """The page to print, in millimetres."""
    width_mm, height_mm = _PAGE_MM
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width_mm}mm" height="{height_mm}mm" '
        f'viewBox="0 0 {width_mm} {height_mm}" font-family="sans-serif" font-size="3.3">',
        f'<rect width="{width_mm}" height="{height_mm}" fill="white"/>',
        '<text x="10" y="10" font-size="5" font-weight="bold">rascan scale target</text>',
        *(
            f'<text x="{10 if line[0].isdigit() else 14}" y="{17 + 5 * row}">{line}</text>'
            for row, line in enumerate(_INSTRUCTIONS)
        ),
        *_rulers(),
        *_grid(),
        "</svg>\n",
    ])  # fmt: skip


def _grid() -> list[str]:
    left_mm, top_mm = _GRID_CORNER_MM
    side_mm = (_DOTS_A_SIDE + 1) * PITCH_MM
    steps_mm = [PITCH_MM * (step + 1) for step in range(_DOTS_A_SIDE)]
    return [
        f'<rect x="{left_mm}" y="{top_mm}" width="{side_mm}" height="{side_mm}" fill="none" '
        'stroke="black" stroke-width="0.15" stroke-dasharray="2 2"/>',
        *(
            f'<circle cx="{left_mm + x_mm}" cy="{top_mm + y_mm}" r="{DOT_MM / 2}"/>'
            for y_mm in steps_mm
            for x_mm in steps_mm
        ),
        f'<text x="{left_mm}" y="{top_mm + side_mm + 6}">Dots {PITCH_MM} mm apart</text>',
    ]


def _rulers() -> list[str]:
    """One each way, since a printer can stretch a page along its feed alone."""
    left_mm, top_mm = _RULER_CORNER_MM
    # Set apart, so that each has a zero of its own.
    x0, y0 = left_mm + 12, top_mm + 10
    ticks, labels = [f"M{x0} {top_mm}h{RULER_MM}M{left_mm} {y0}v{RULER_MM}"], []
    for mm in range(RULER_MM + 1):
        length_mm = 4 if mm % 10 == 0 else 3 if mm % 5 == 0 else 1.8
        ticks.append(f"M{x0 + mm} {top_mm}v{length_mm}M{left_mm} {y0 + mm}h{length_mm}")
        if mm % 10 == 0:
            labels += [
                f'<text x="{x0 + mm}" y="{top_mm - 1.5}" text-anchor="middle">{mm}</text>',
                f'<text x="{left_mm - 1.5}" y="{y0 + mm + 1.2}" text-anchor="end">{mm}</text>',
            ]
    return [f'<path d="{"".join(ticks)}" stroke="black" stroke-width="0.15"/>', *labels]
