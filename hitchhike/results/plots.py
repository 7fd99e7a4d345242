"""Figures of a run: those that its experiment asks for, or else some that suit it."""

import io
import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hitchhike.model.plan import Plot
from hitchhike.results import cells, doubts, labels, outputs, panels
from hitchhike.results.cells import Result
from hitchhike.results.markup import Displayed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PANELS = 18
_MAKER = "Drawn by Hitchhike"
_METADATA: dict[str, dict[str, Any]] = {
    "svg": {"Creator": _MAKER, "Date": None},
    "pdf": {"Creator": _MAKER, "CreationDate": None},
    "png": {"Software": _MAKER},
    "eps": {"Creator": _MAKER},
}


@dataclass(frozen=True, repr=False)
class Chart(Displayed):
    """A figure with its caption. It is drawn when first shown or saved."""

    plot: Plot
    layout: panels.Layout
    title: str
    caption: str

    def __repr__(self) -> str:
        return f"<Chart '{self.title}'>"

    @property
    def empty(self) -> bool:
        """Whether no cell has a value to draw. The caption then says so."""
        return not self.layout.panels

    @property
    def emulated(self) -> bool:
        return any(point.emulated for point in self.layout.points)

    @property
    def name(self) -> str:
        """A stem for its file."""
        return re.sub(r"\W+", "-", f"{self.plot.y}-by-{self.plot.x}", flags=re.ASCII)[:80]

    @property
    def marks(self) -> list[str]:
        """The warnings that are drawn on it, for points that do not pass the gate."""
        metrics = [self.plot.y, self.plot.x] if self.layout.curve else [self.plot.y]
        return doubts.marks(self.layout.points, metrics)

    @cached_property
    def figure(self) -> "Figure":
        """The matplotlib figure, which may be changed before it is saved."""
        from hitchhike.results import drawing

        if self.empty:
            raise ValueError(self.caption)
        marks = ["Emulated: not the speed of real hardware."] if self.emulated else []
        marks += self.marks
        with drawing.style():
            return drawing.draw(self.layout, self.plot, self.title, " ".join(marks))

    def render(self, form: str) -> bytes:
        from hitchhike.results import drawing

        buffer = io.BytesIO()
        with drawing.style(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # The caption has the text.
            warnings.filterwarnings("ignore", "constrained_layout not applied")  # Long labels.
            self.figure.savefig(buffer, format=form, dpi=150, metadata=_METADATA.get(form))
        return buffer.getvalue()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .pdf, .svg or .png file. It may replace a figure of ours, and no other file."""
        outputs.write(Path(path), self.render(Path(path).suffix[1:].lower() or "pdf"), _is_ours)


def chart(results: Sequence[Result], plot: Plot | None = None, **keys: Any) -> Chart:
    """Plot some cells, of one run or several. `keys` are those of `plots` in an experiment."""
    if plot is None:
        where = keys.pop("where", {}).items()
        plot = Plot(**keys, where={n: v if isinstance(v, list) else [v] for n, v in where})
    layout = panels.arrange(cells.told_apart(results), plot)
    x = layout.metric(plot.x).title.lower() if layout.curve else plot.x
    title = plot.title or f"{layout.metric(plot.y).title} {'against' if layout.curve else 'by'} {x}"
    caption = _caption(layout, plot)
    return Chart(plot, replace(layout, panels=layout.panels[:_MOST_PANELS]), title, caption)


def charts(results: Sequence[Result]) -> list[Chart]:
    """Return the experiment's plots. If it has none, or none has data, plot its main metrics."""
    asked = [chart(results, plot) for plan in cells.plans(results) for plot in plan.plots]
    if all(one.empty for one in asked):
        asked += [chart(results, plot) for plot in defaults(results)]
    return asked


def defaults(results: Sequence[Result]) -> list[Plot]:
    done = [result for result in results if result.count()]
    own = cells.identifying(*cells.plans(results))
    axes = [name for name in panels.varying(done) if name in own and name != "traced"]
    sweeps = cells.numeric(done, axes)
    sweeps.sort(key=lambda name: (name != "depth", -len({r.cell.get(name) for r in done})))
    words = [name for name in axes if name not in sweeps]
    series = next(iter(words or sweeps[1:]), None)
    x = next((name for name in (*sweeps, *words) if name != series), None)
    if x is None:
        x, series = series or next(iter(own), "host"), None
    metrics = cells.main_metrics(results)
    return [Plot(x, n, series) for n in metrics if cells.meaning(results, n).better != "equal"]


def save_all(some: Sequence[Chart], folder: Path) -> list[Path]:
    """Write each chart that has data as a numbered PDF."""
    outputs.make_folder(folder)
    named = {folder / f"{i}-{one.name}.pdf": one for i, one in enumerate(some, 1) if not one.empty}
    for path, one in named.items():
        one.save(path)
    return list(named)


def _is_ours(figure: bytes) -> bool:
    if not figure.startswith(b"%PDF"):
        return _MAKER.encode() in figure
    # A paper that includes a figure may have its metadata, but does not begin as matplotlib does.
    if not figure.startswith(b"%PDF-1.4\n%\xac\xdc \xab\xba"):
        return False
    # Release 0.1 signed none. Unlike matplotlib by itself, it left the date out.
    unsigned = b"/Creator (Matplotlib" in figure and b"/CreationDate" not in figure
    return unsigned or _MAKER.encode() in figure


def _caption(layout: panels.Layout, plot: Plot) -> str:
    if not layout.panels:
        metrics = f"{plot.y} and {plot.x}" if layout.curve else plot.y
        return f"No cell has a value of {metrics} to plot."
    counts = sorted({len(point.values(plot.y)) for point in layout.points})
    if counts == [1]:
        words = ["One trial per point, so no intervals."]
    else:
        span = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
        words = [f"Means of {span} trials, with 95% intervals."]
    if (better := layout.metric(plot.y).better) in ("higher", "lower"):
        words.append(f"{better.title()} is better.")
    if plot.where:
        kept = (f"{n}={','.join(labels.value(n, v) for v in vs)}" for n, vs in plot.where.items())
        words.append(f"Only {' '.join(kept)}.")
    if layout.curve and layout.along:
        words.append(f"Each line follows {layout.along}.")
    if layout.following:
        words.append(f"Changing with {layout.along}: {', '.join(layout.following)}.")
    lines = not (layout.curve or layout.bars)
    if lines and any(cells.setting(point, plot.x) is None for point in layout.points):
        words.append(f"Dashed: {plot.x} does not apply.")
    if layout.absent:
        several = len(layout.absent) > 1
        words.append(f"{len(layout.absent)} {'cells have' if several else 'cell has'} no value.")
    if len(layout.panels) > _MOST_PANELS:
        words.append(f"The first {_MOST_PANELS} of {len(layout.panels)} panels; use `where`.")
    return " ".join(words)
