"""The colours of charts. Figures are built in the light ones; a dark page swaps them by `DARK`."""

# Okabe and Ito's six chromatic colours, then six that lie farthest from them under each kind of colour blindness.
CLUSTER_COLORS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#9078f8",
    "#904028",
    "#c0d888",
    "#784868",
    "#f8b8c8",
    "#88a058",
)
MARKER_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down")

SURFACE = "#ffffff"
TEXT = "#171b26"
MUTED = "#565e70"
GRID = "#e9ebf0"
NEUTRAL = "#8b93a3"
FAINT = "#d3d7df"
ACCENT = "#3d4fd6"
SELECTED = "#edefff"
# The ends of the scales leave TEXT readable on every cell.
BELOW, MIDDLE, ABOVE, MUCH = "#5b9be0", "#f3f4f7", "#ee8a45", "#8493f5"

DARK = {
    SURFACE: "#171b24",
    TEXT: "#e8ebf2",
    MUTED: "#a2abbd",
    GRID: "#2a303e",
    FAINT: "#414a5d",
    ACCENT: "#9ba9ff",
    SELECTED: "#212848",
    BELOW: "#2468b8",
    MIDDLE: "#222836",
    ABOVE: "#a84c10",
    MUCH: "#4655d4",
}

DIVERGING = [[0, BELOW], [0.5, MIDDLE], [1, ABOVE]]
SEQUENTIAL = [[0, MIDDLE], [1, MUCH]]


def cluster_color(index: int) -> str:
    return CLUSTER_COLORS[index % len(CLUSTER_COLORS)]


def cluster_symbol(index: int) -> str:
    """Tells apart neighbours in the palette, and clusters that share a colour."""
    return MARKER_SYMBOLS[index % len(MARKER_SYMBOLS)]


def translucent(color: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(color[1:])
    return f"rgba({red},{green},{blue},{opacity})"
