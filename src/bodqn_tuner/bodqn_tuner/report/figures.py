"""What the report's charts share."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure


def panels(columns: int, height: float = 3.1) -> tuple[Figure, list[Axes]]:
    figure = Figure((10, height), layout="constrained")
    axes = list(figure.subplots(1, columns, squeeze=False).flat)
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.set_axisbelow(True)
        ax.grid(alpha=0.25)
    return figure, axes
