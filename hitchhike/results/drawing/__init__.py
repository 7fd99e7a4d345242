"""Drawing a layout with matplotlib. No window is opened and no global state is left changed.

`frame` makes the figure and its legend. `means` and `times` fill its panels, and `scales` sets
up their axes.
"""

from hitchhike.results.drawing.frame import draw, style

__all__ = ["draw", "style"]
