"""Results to figures, tables and HTML. Nothing here trains or encodes. See docs/report.md."""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["export", "figures", "write_report", "write_trace"]
