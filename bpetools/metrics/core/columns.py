"""What a table declares: its columns, their headings, and the measures among them.

The findings, the exported tables and the report's page are all built from these declarations.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, Flag, auto
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from bpetools.metrics.core.bootstrap import Totals

Row = dict[str, Any]

STRING, INTEGER, REAL, BOOLEAN = pa.string(), pa.int64(), pa.float64(), pa.bool_()
LOWER, HIGHER = "lower", "higher"
PART_SEPARATOR = ":"  # between the name of a measure and that of its part


@dataclass(frozen=True)
class Column:
    """A column without a heading is stored, but is not shown to a reader."""

    name: str
    type: pa.DataType
    heading: str = ""
    about: str = ""  # its meaning, in a sentence or two
    format: str = ""  # as Python's `format` takes it; by default the value decides
    aggregate: str = "mean"  # Arrow's name for the function that combines the seeds' numbers

    @property
    def fields(self) -> list[pa.Field]:
        return [pa.field(self.name, self.type)]

    @property
    def stored_name(self) -> str | None:
        """The name that its values are stored under."""
        return next((field.name for field in self.fields), None)

    @property
    def number_format(self) -> str:
        return self.format or (",.0f" if self.type == INTEGER else "")

    @property
    def short_heading(self) -> str:
        """Without the set of texts that follows a comma."""
        return self.heading.partition(",")[0]

    def format_for(self, value: float) -> str:
        return self.number_format or _format_for(value)

    def formatted(self, value: float) -> str:
        return format(value, self.format_for(value))


class Over(Enum):
    """The texts that a measure is taken on."""

    LANGUAGES = auto()  # the languages of the parallel text
    SOURCES = auto()  # those of them that are also training sources
    OTHER_TEXTS = auto()  # the texts that are not parallel
    ALL_TEXTS = auto()
    OWN_DATA = auto()  # the metric's own input, in parts that are named by language


class Listed(Flag):
    """Where a measure appears, besides its own table."""

    NOWHERE = 0
    SUMMARY = auto()  # a headline measure: in `summary()`, the terminal and the rankings
    DIFFERENCES = auto()
    SEEDS = auto()
    RANKINGS = auto()  # its overall figure is ranked, although it is no headline measure
    EVERYWHERE = SUMMARY | DIFFERENCES | SEEDS


# From the totals of a tokenizer and some texts, to a series; None where it is not defined.
Statistic = Callable[[Totals, Sequence[str]], np.ndarray | None]


@dataclass(frozen=True, kw_only=True, eq=False)
class Measure(Column):
    """A statistic of sums over resampling units, such as articles.

    `estimates.py` derives its value, interval, paired differences, spread over seeds and ranking.
    """

    over: Over
    better: str | None  # LOWER or HIGHER; None if neither, and then it is not ranked
    # Without one, it is a ratio of sums, and the metric's cell for it is a `Ratio`.
    statistic: Statistic | None = None
    per_text: bool = True  # it has a figure for each text
    overall: bool = True  # it has one figure for all the texts together
    listed: Listed = Listed.EVERYWHERE
    # A column whose values divide it into *parts*, such as the lengths of numbers. If it is
    # `pooled`, it is listed for all the parts together, and otherwise for each.
    by: str | None = None
    pooled: bool = False
    # For a measure of evenness: the measure of total cost that keeps a wasteful leader out.
    cost: str | None = None
    label: str | None = None  # a column that is printed beside its value
    # Its table's columns for the value and the interval, if it has any: by default NAME, NAME_low
    # and NAME_high.
    columns: tuple[str, ...] | None = None

    @property
    def column_names(self) -> tuple[str, ...]:
        if self.columns is None:
            return self.name, f"{self.name}_low", f"{self.name}_high"
        return self.columns

    @property
    def fields(self) -> list[pa.Field]:
        return list(map(pa.field, self.column_names, (self.type, REAL, REAL)))

    def part_of(self, row: Row) -> str | None:
        return None if self.by is None else str(row[self.by])

    def name_of(self, part: str | None) -> str:
        return self.name if part is None else f"{self.name}{PART_SEPARATOR}{part}"

    @property
    def difference_format(self) -> str:
        """With a sign, and one more decimal than the measure itself. Empty if its format is."""
        before, point, after = self.format.partition(".")
        if not point:
            return "+,.0f" if self.type == INTEGER else ""
        return f"+{before}.{int(after[0]) + 1}{after[1:]}"

    def formatted_difference(self, value: float) -> str:
        return format(value, self.difference_format or f"+{_format_for(value)}")

    @property
    def is_share(self) -> bool:
        """Whether it is printed as a percentage, and so cannot be above 1."""
        return self.format.endswith("%")

    def __hash__(self) -> int:
        return hash((self.name, self.over))


class Ratio(NamedTuple):
    """The cell of a measure that is a ratio of sums: a number of each for every unit."""

    numerators: np.ndarray
    denominators: np.ndarray


class OverSeeds(Enum):
    """How the rows of a recipe follow from those of its seeds."""

    MEAN = auto()
    FIRST = auto()  # examples, which have no mean
    APART = auto()  # each seed keeps its rows


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: tuple[Column, ...] = ()  # after the key columns that every table has
    row_keys: tuple[str, ...] = ()  # the columns that tell one tokenizer's rows apart
    over_seeds: OverSeeds = OverSeeds.APART
    per_run: bool = False  # its `tokenizer` is the name of a run
    title: str = ""
    position: int = 100  # among the tables that are shown together; the lowest comes first
    question: str = ""  # with one, the page gives the table a section under this heading
    about: str = ""  # what a reader of that section must know
    exported: tuple[str, ...] = ()  # the columns that the section and the exported table have
    marks_lossy: bool = False  # the exported table says which tokenizers lose input of any text
    from_plugin: bool = False

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema([field for column in self.columns for field in column.fields])

    @property
    def measures(self) -> list[Measure]:
        return [column for column in self.columns if isinstance(column, Measure)]

    @property
    def per_parallel_set(self) -> bool:
        """Whether it has rows for each of `evaluate.other_parallel` too."""
        return PARALLEL_SET in self.columns

    def column(self, stored_name: str) -> Column:
        columns = (*self.columns, *KEY_COLUMNS)
        return next(column for column in columns if column.stored_name == stored_name)

    def with_intervals(self, names: Sequence[str]) -> list[str]:
        """These columns, each measure followed by the ends of its interval."""
        stored = {measure.stored_name: measure.column_names for measure in self.measures}
        return [stored_name for name in names for stored_name in stored.get(name, [name])]


def _format_for(value: float) -> str:
    """For a column that declares none."""
    return ".2e" if 0 < abs(value) < 0.001 else ",.3f"


def ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None


# Every row of every table starts with these.
KEY_COLUMNS = (
    Column("tokenizer", STRING, "Tokenizer", "A run at one vocabulary size, or a baseline."),
    Column("mix", STRING, "Mix", "The shares of the sources in the training text."),
    Column("vocab_size", INTEGER, "Size asked", "The vocabulary size that the config asks for."),
    Column(
        "pretokenizer",
        STRING,
        "Pattern",
        "How text is split into pieces before any merge. No token spans two pieces.",
    ),
    Column("digit_policy", STRING, "Digit policy", "How numbers are split before any merge."),
    Column("algorithm", STRING, "Algorithm", "How the vocabulary was learned."),
    Column("seed", INTEGER),
    Column("run", STRING, "Run", "One mix with one value of each other setting, at all its sizes."),
    Column("budget", INTEGER, "Training text (bytes)", "The size of its training sample."),
)
KEYS = Table("keys", KEY_COLUMNS).schema

# Columns that several tables have.
TEXT = Column("text", STRING, "Text", "A text or language that the tokenizers are scored on.")
LANGUAGE = Column("language", STRING, "Language", "Its name, and its code in the data.")
PARALLEL_SET = Column("parallel_set", STRING, "Parallel text", "The set that it is scored on.")
SOURCE = Column("source", STRING, "Source", "One body of training text.")
BYTES = Column("bytes", INTEGER, "Bytes", "The length of the text in UTF-8.")
LOSSY_FLAG = Column(
    "lossy",
    BOOLEAN,
    "Lossy",
    "Whether it drops or replaces over 0.1% of a text's bytes, which makes it look cheap.",
)
LOST_SHARE = Column("lost_share", REAL)
