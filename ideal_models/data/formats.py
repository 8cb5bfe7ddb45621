"""A file as a table, with the value labels and missing values that it declares."""

import csv
import pathlib
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ideal_models.data.errors import DataError, show
from ideal_models.data.long import Path

_BLANKS = {"", ".", "na", "nan", "null", "#n/a", "#null!"}  # but not "None", which is an answer


class Contents(NamedTuple):
    table: pd.DataFrame
    labels: Mapping[Any, Mapping[Any, str]] = {}


@dataclass
class Reader:
    """The options of `read_responses` that concern the file."""

    table: str | None = None
    sep: str | None = None
    encoding: str | None = None
    skip_rows: int = 0

    def read(self, source: Path) -> Contents:
        path = pathlib.Path(source).expanduser()
        readers = dict.fromkeys([".csv", ".tsv", ".txt"], self._text)
        readers |= dict.fromkeys([".xlsx", ".xls"], self._spreadsheet)
        readers |= dict.fromkeys([".sav", ".zsav", ".dta"], self._labelled)
        readers |= dict.fromkeys([".rds", ".rda", ".rdata"], self._r)
        readers[".parquet"] = lambda path: Contents(pd.read_parquet(path))
        if path.suffix.lower() not in readers:
            raise DataError(
                f"{path.name} is not of a known kind. Use {', '.join(readers)}, or "
                "read_voteview for a .ord file, or pass a DataFrame."
            )
        if not path.is_file():
            raise FileNotFoundError(f"There is no file {path}.")
        try:
            return readers[path.suffix.lower()](path)
        except DataError:
            raise
        except UnicodeError as error:
            raise DataError(
                f"{path.name} is not {self.encoding or 'UTF-8'} text. Save it as UTF-8, or name "
                "its encoding, as in encoding='cp1252' or 'utf-16'."
            ) from error
        except Exception as error:  # each library has errors of its own
            raise DataError(
                f"Cannot read {path.name} as a {path.suffix} file ({error}). "
                "Check that it is one, and is complete."
            ) from error

    def _text(self, path: pathlib.Path) -> Contents:
        sep = self.sep or ("\t" if path.suffix.lower() == ".tsv" else ",")
        with path.open(newline="", encoding=self.encoding or "utf-8-sig") as file:
            rows = list(enumerate(csv.reader(file, delimiter=sep, skipinitialspace=True), start=1))
        rows = [(number, row) for number, row in rows[self.skip_rows :] if _filled(row)]
        for other in set(";\t|,") - {sep} if rows and len(rows[0][1]) == 1 else ():
            if other in rows[0][1][0]:
                raise DataError(
                    f"The columns of {path.name} are parted by {other!r}. Pass sep={other!r}."
                )
        for number, row in rows:
            if len(row) != len(rows[0][1]):
                raise DataError(
                    f"Row {number} of {path.name} has {len(row)} fields, but the header has "
                    f"{len(rows[0][1])}. Mend the row, or pass skip_rows= if a title comes first."
                )
        return _from_grid(pd.DataFrame([row for _, row in rows], dtype=object), path)

    def _spreadsheet(self, path: pathlib.Path) -> Contents:
        options = {"header": None, "dtype": object, "na_filter": False, "skiprows": self.skip_rows}
        engine = "xlrd" if path.suffix.lower() == ".xls" else "openpyxl"
        sheets = pd.read_excel(path, None, engine=engine, **options)
        return _from_grid(self._choose({k: v for k, v in sheets.items() if v.size}, path), path)

    def _labelled(self, path: pathlib.Path) -> Contents:
        """The reader leaves declared missing values as NaN."""
        import pyreadstat

        read: Any = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
        table, meta = read(path, encoding=self.encoding)
        _, declared = read(path, encoding=self.encoding, user_missing=True, metadataonly=True)
        labels = {}
        for name, values in meta.variable_value_labels.items():
            ranges = declared.missing_ranges.get(name, [])
            is_text = pd.api.types.infer_dtype(table[name]) == "string"
            labels[name] = {
                code: label
                for code, label in values.items()
                if isinstance(code, str) == is_text  # Stata's .a is read as NaN
                and not any(r["lo"] <= code <= r["hi"] for r in ranges)
            }
        return Contents(table.fillna(np.nan).infer_objects(), labels)

    def _r(self, path: pathlib.Path) -> Contents:
        import rdata

        with warnings.catch_warnings(action="ignore"):  # of classes that extend the data frame
            read = rdata.read_rds if path.suffix.lower() == ".rds" else rdata.read_rda
            found = read(path, default_encoding=self.encoding or "utf-8")
        found = found if isinstance(found, dict) else {path.stem: found}
        chosen = self._choose({str(k): v for k, v in found.items() if np.ndim(v) == 2}, path)
        if hasattr(chosen, "to_pandas"):  # a matrix with names
            chosen = chosen.to_pandas().rename_axis(index=None, columns=None)
        table = pd.DataFrame(chosen)
        return Contents(table.set_axis(pd.Index(table.columns.tolist()), axis=1))

    def _choose(self, tables: Mapping[str, Any], path: pathlib.Path) -> Any:
        if self.table is None and len(tables) == 1:
            return next(iter(tables.values()))
        if self.table is None or self.table not in tables:
            raise DataError(
                f"{path.name} holds the tables {show(tables) or '(none)'}. Name one with table=."
            )
        return tables[self.table]


def _filled(row: list[str]) -> bool:
    return len(row) > 1 or bool(row and row[0].strip())


def _from_grid(grid: pd.DataFrame, path: pathlib.Path) -> Contents:
    """Cells as typed, under a header. A first column with no name labels the rows."""
    if len(grid) < 2:
        raise DataError(f"{path.name} has no rows under a header. Check that it is complete.")
    names = [cell.strip() if isinstance(cell, str) else cell for cell in grid.iloc[0]]
    columns = list(_columns(grid.to_numpy()[1:]))
    kept = [k for k, name in enumerate(names) if name != "" or columns[k].notna().any()]
    index = pd.Index(columns[kept.pop(0)]) if kept and names[kept[0]] == "" else None
    for k in (k for k in kept if names[k] == ""):
        raise DataError(
            f"Column {k + 1} of {path.name} has no name. Name it, or pass skip_rows= if "
            "a title comes before the header."
        )
    table = pd.DataFrame({k: columns[k] for k in kept}).set_axis([names[k] for k in kept], axis=1)
    if len(twice := table.columns[table.columns.duplicated()]):
        raise DataError(
            f"The header of {path.name} has {twice[0]!r} twice. "
            "Its first row must give each column a name of its own."
        )
    return Contents(table if index is None else table.set_axis(index))


def _columns(cells: np.ndarray) -> Iterator[pd.Series]:
    """Most columns of a wide table have the same few values, which are parsed once."""
    seen: dict[tuple[str, ...], pd.Series] = {}
    for column in cells.T:
        positions, values = pd.factorize(column.astype(object), use_na_sentinel=False)
        if (key := tuple(map(repr, values))) not in seen:
            seen[key] = _parsed(values)
        yield pd.Series(seen[key].array.take(positions))


def _parsed(values: np.ndarray) -> pd.Series:
    """As numbers, unless one of them is text or, like 007, would not read the same."""
    texts = pd.Series(values).astype(str).str.strip()
    texts = texts.mask(texts.str.lower().isin(_BLANKS))
    numbers = pd.to_numeric(texts, errors="coerce")
    numeric = numbers.count() == texts.count() and not texts.str.match(r"0\d|\d{16}").any()
    return numbers if numeric else texts
