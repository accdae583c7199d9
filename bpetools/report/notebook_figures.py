"""Figures that a notebook displays by themselves, with no magic command and no pyplot."""

import base64
import html
import io
from typing import Any

from matplotlib.figure import Figure

from bpetools.report.theme import styled

_SCREEN_DPI = 100
_PIXELS_PER_DOT = 2  # for screens of high resolution


class ReportFigure(Figure):
    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        """The image, and the width to show it at."""
        image = io.BytesIO()
        with styled():
            self.savefig(image, format="png", dpi=_SCREEN_DPI * _PIXELS_PER_DOT)
        return image.getvalue(), {"width": round(self.get_figwidth() * _SCREEN_DPI)}


class FiguresByName(dict[str, Any]):
    """A dict that a notebook displays as all its figures, each under its name."""

    def _repr_html_(self) -> str:
        parts = []
        for name, figure in self.items():
            image, size = figure._repr_png_()
            source = f"data:image/png;base64,{base64.b64encode(image).decode()}"
            label = html.escape(name)
            parts.append(
                f'<p><code>{label}</code></p><img alt="{label}" width="{size["width"]}" '
                f'style="max-width:100%" src="{source}">'
            )
        return "".join(parts)
