"""Parquet to figures and HTML. Nothing here trains."""


def write_report(results: object) -> None:
    pass


def remove_report(results: object) -> None:
    pass
