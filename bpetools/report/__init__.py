"""Results to figures, tables and HTML. Nothing here trains or encodes. See docs/report.md."""

from bpetools.report.exporting import export
from bpetools.report.stepping import write_trace
from bpetools.report.writing import figures, write_report
from bpetools.report.writing import remove_report as remove_report

__all__ = ["export", "figures", "write_report", "write_trace"]
