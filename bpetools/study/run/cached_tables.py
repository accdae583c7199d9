"""Tables in the cache of finished work, which holds them as Parquet."""

from collections.abc import Mapping

import pyarrow as pa

from bpetools.study.results.schema import from_parquet, to_parquet
from bpetools.threads import spread

Tables = dict[str, pa.Table]

_ENDING = ".parquet"


def as_files(tables: Mapping[str, pa.Table], threads: int | None = 1) -> dict[str, bytes]:
    contents = spread(to_parquet, tables.values(), threads)
    return {name + _ENDING: content for name, content in zip(tables, contents, strict=True)}


def tables_in(files: Mapping[str, bytes]) -> Tables:
    return {
        name.removesuffix(_ENDING): from_parquet(content)
        for name, content in files.items()
        if name.endswith(_ENDING)
    }
