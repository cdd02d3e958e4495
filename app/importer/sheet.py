"""A source with its header found, and what became of each row below it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from zoneinfo import ZoneInfo

import polars as pl

from app.core.errors import BadInput
from app.core.progress import Progress, no_progress
from app.importer.formats.source import COLUMNS, RowSource
from app.importer.headers import Score, distinct_names, filled, find_header
from app.importer.options import DateOrder, FileOptions
from app.importer.profiles import Profile, find
from app.importer.values.cells import UNTIDY, Reader, by_value, matching, tidied
from app.importer.values.ids import read_ids
from app.importer.values.numbers import marks_shown, read_numbers
from app.importer.values.times import STEP, find_order, read_times
from app.importer.vocabulary import TOTALS

Roles = dict[str, list[int]]
"""The positions of the columns that make up each role."""
ROWS = 50_000_000
TOTAL = rf"(?i)^(?:{TOTALS}) ?:?$"
_REMARK = r"(?i)^(#\s|```|\(\d+ rows?|end\b)|: |^\S+ \S+ \S+"
_UNIT = re.compile(r"[-%$€£]|[(\[]\D+[)\]]|kg|pcs|days|years|EUR|USD|GBP")


class Sheet:
    """`rows` has the loaded columns, named by their positions, beside `row`, `line`, `part` and `fault`."""

    def __init__(self, source: RowSource, options: FileOptions, score: Score | None = None):
        self.source, self.options = source, options
        self.head = [record for record in islice(source.records(), 1000) if filled(record)]
        self._header = self.head[0] if source.keyed and self.head else find_header(self.head, score)
        self.header_line = self._header[0]
        self.headers = [" ".join(cell.replace("\0", "").split()) for cell in self._header[1]]
        self.sample = [cells for line, cells in self.head if line > self._header[0]]
        self.rows = pl.DataFrame()
        self.count = max(self.header_line - 1, 0)
        self.aside = Counter({"above the header": self.count})
        self.notes = list(source.remarks)
        self.profile = Profile()
        self._date_order: DateOrder | None = None

    def without_header(self) -> None:
        """Take the first row as data."""
        self._header, self.headers = (0, [""]), [""]

    def samples(self, index: int) -> pl.Series:
        """The first values of a column."""
        cells = (row[index].strip() for row in self.sample if index < len(row))
        return pl.Series([cell for cell in cells if cell], dtype=pl.String)

    def describe(self, roles: Roles) -> dict[str, str]:
        return {role: "+".join(self.headers[index] for index in indices) for role, indices in roles.items()}

    def load_roles(self, roles: Roles, progress: Progress = no_progress) -> None:
        """Load their columns and those that the profile needs, and note the others as not read."""
        read = {*chain(*roles.values()), *find(self.headers, *self.profile.other_headers())}
        self.load(sorted(read), progress, [*roles.get("time", []), *roles.get("updated_at", [])])
        if unread := [header for index, header in enumerate(self.headers) if header and index not in read]:
            self.notes.append(f"Not read: {', '.join(unread[:12])}{', ...' if unread[12:] else '.'}")

    def load(
        self, indices: Sequence[int], progress: Progress = no_progress, times: Sequence[int] = ()
    ) -> None:
        """Read these columns as tidy categories, and set aside the rows that hold no data.

        Of the `times` among them too many values are distinct, so what follows the hour is kept apart.
        """
        if len(self.headers) > COLUMNS:
            raise BadInput(f"It has over {COLUMNS:,} columns. Remove those that are not needed.")
        blocks: list[pl.DataFrame] = []
        loose, count = [], 0
        for block in self.source.blocks(self._header, indices):
            for name in (str(at) for at in times if block.schema[str(at)] == pl.String):
                halves = pl.col(name).str.splitn(":", 2).struct.rename_fields([name, f"{name}:"])
                block = block.with_columns(halves.struct.unnest())
            loose.append(block.cast({pl.String: pl.Categorical}))
            count += block.height
            progress("Reading rows", count, 0)
            if count > ROWS:
                raise BadInput(f"It has over {ROWS:,} rows. Split it into smaller files.")
            # Memory in small pieces is not handed back, so they are joined early and their room reused.
            if count // 1_000_000 > len(blocks):
                blocks.append(pl.concat(loose, rechunk=True))
                loose.clear()
        if not count:
            raise BadInput("It has no data rows below the header.")
        self.count += count
        self.rows = pl.concat([*blocks, *loose])
        del blocks, loose
        self.change_columns(pl.Series.rechunk)
        self.rows = self.rows.with_row_index("row").with_columns(part=0)
        for name in self.rows.select(pl.col(r"^\d+:?$")).columns:
            if self.rows[name].dtype == pl.Datetime and int(name) in times:
                continue
            if self.rows[name].dtype != pl.Categorical or matching(self.rows[name], UNTIDY).any():
                tidy = by_value(self.rows.select(name), lambda texts: texts.select(tidied(pl.first())))
                self.rows = self.rows.with_columns(tidy)
        if not self.source.keyed:
            self._drop_non_data_rows(indices)
        self.rows = self.rows.drop("short")

    def _drop_non_data_rows(self, indices: Sequence[int]) -> None:
        cells = [pl.col(str(index)) for index in indices]
        short = pl.col("short")
        sound = pl.col("fault").is_null()
        self.set_aside(pl.all_horizontal(cell.is_null() for cell in cells) & (short | sound), "empty")
        again = pl.all_horizontal(pl.col(str(at)).eq_missing(self.headers[at] or None) for at in indices)
        if self.rows.select(again.any()).item():
            self.rows = self.rows.with_columns(part=again.cum_sum())
            self.set_aside(again, "repeated header")
        for first in self.rows.head(1).select(cells).rows():
            if all(_UNIT.fullmatch(cell or "-") for cell in first):
                self.set_aside((pl.col("row") == 0) & sound, "units")
        if self.rows["short"].any():
            texts = [cell.cast(pl.String) for cell in cells]
            words = pl.coalesce(texts)
            lone = pl.sum_horizontal(text.is_not_null() for text in texts) == 1
            remarks = self.rows.filter(short).filter(
                words.str.contains(TOTAL) | (lone & words.str.contains(_REMARK))
            )
            self.set_aside(pl.col("row").is_in(remarks["row"].implode()), "remark or total")
            # Some programs leave empty cells off the end of a row, but then they do it often.
            rare = short.sum() <= pl.max_horizontal(2, pl.len() // 20)
            fewer = f"fewer cells than the {len(self.headers)} headers; it may be cut off"
            self.refuse(short & rare, pl.lit(fewer))

    def put(self, name: str, values: pl.Series) -> None:
        self.rows = self.rows.with_columns(values.alias(name))

    def change_columns(self, change: Callable[[pl.Series], pl.Series]) -> None:
        """One at a time, so that the rows are never held twice."""
        columns = self.rows.get_columns()[::-1]
        self.rows = pl.DataFrame()
        self.rows = pl.DataFrame([change(columns.pop()) for _ in range(len(columns))])

    def set_aside(self, which: pl.Expr | pl.Series, reason: str) -> None:
        chosen = self.rows.select(which).to_series().fill_null(False)
        if chosen.any():
            self.aside[reason] += int(chosen.sum())
            self.change_columns(lambda column: column.filter(~chosen))

    def refuse(self, which: pl.Expr, why: pl.Expr) -> None:
        """Give these rows a fault, unless they have one."""
        chosen = self.rows.select(which & pl.col("fault").is_null()).to_series().arg_true()
        if len(chosen):
            faults = self.rows[chosen].with_columns(fault=why.cast(pl.Categorical)).select("row", "fault")
            self.rows = self.rows.update(faults, on="row", maintain_order="left")

    def read(self, indices: Sequence[int], reader: Reader, step: int = ROWS) -> pl.Series:
        """The values that `reader` finds in these columns, `step` rows at a time. Problems become faults."""
        header = "+".join(self.headers[index] for index in indices)

        def explained(texts: pl.DataFrame) -> pl.DataFrame:
            found = reader(texts)
            if found["problem"].is_null().all():
                return found
            shown = pl.concat_str(pl.all(), separator=" ", ignore_nulls=True).str.head(80)
            return found.with_columns(
                problem=f"column {header!r}: '" + texts.select(shown).to_series() + "' " + found["problem"]
            )

        steps = (self._whole(indices, at, step) for at in range(0, self.rows.height or 1, step))
        found = pl.concat(by_value(columns, explained) for columns in steps)
        if found["problem"].count():
            self.rows = self.rows.with_columns(pl.col("fault").fill_null(found["problem"]))
        return found["value"]

    def _whole(self, indices: Sequence[int], start: int, length: int) -> pl.DataFrame:
        return self.rows.slice(start, length).select(
            pl.concat_str(name, f"{name}:", separator=":", ignore_nulls=True).replace("", None)
            if f"{name}:" in self.rows
            else pl.col(name)
            for name in map(str, indices)
        )

    def ids(self, index: int, role: str) -> pl.Series:
        verbatim = self.options.verbatim_ids or self.source.verbatim
        # A typed file with Pannier's own header has nulls for guests, and may number its shoppers from 0.
        zero = "'0" if self.source.keyed and self.headers[index] == "shopper_id" and not verbatim else "0"
        marked = pl.first().replace("0", zero)
        return self.read([index], lambda texts: read_ids(texts.select(marked), role, verbatim))

    def times(
        self, indices: Sequence[int], timezone: ZoneInfo, check: Reader = pl.DataFrame.clone
    ) -> pl.Series:
        """`check` may find further problems. Dates that leave their order open follow an earlier column's."""
        usual = self._date_order or self.profile.date_order
        try:
            order = self.options.date_order or find_order(self.rows[str(indices[0])], usual)
        except BadInput as error:
            raise BadInput(f"Column {self.headers[indices[0]]!r}: {error.message}") from error
        self._date_order = order or usual
        return self.read(indices, lambda texts: check(read_times(texts, order, timezone)), STEP)

    def number_reader(self, indices: Sequence[int]) -> Reader:
        """For any of these columns, which help to settle each other's decimal mark."""
        marks = marks_shown(self.rows[str(index)] for index in indices)
        return lambda texts: read_numbers(texts, self.options.decimal, marks, self.source.point)

    def raise_faults(self, hint: str = "") -> None:
        faults = self.rows.filter(pl.col("fault").is_not_null())
        if faults.height:
            shown = faults.unique("fault", maintain_order=True).head(3).select("line", "fault")
            listed = "".join(f"\n  {self.source.unit} {line}, {fault}." for line, fault in shown.rows())
            rows = "1 row cannot" if faults.height == 1 else f"{faults.height:,} rows cannot"
            remarks = [] if listed.isascii() else self.source.remarks
            raise BadInput(
                "\n".join([f"{rows} be read, so the file was not used.{listed}", *remarks, hint]).rstrip()
            )

    def originals(self, faults: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """The rows in `faults` with all their cells as the file has them, and where and why they failed."""
        names = distinct_names([*self.headers, "rejected_line", "rejected_because"])
        indices = [str(index) for index in range(len(self.headers))]
        done = 0
        for block in self.source.blocks(self._header, range(len(indices))):
            rows = block.drop("fault").with_row_index("row", done)
            rows = rows.join(faults.select("row", "fault"), "row", maintain_order="left")
            done += block.height
            cells = rows.select(pl.col(*indices, "line", "fault").cast(pl.String).replace("", None))
            yield cells.rename(dict(zip(cells.columns, names, strict=True)))
