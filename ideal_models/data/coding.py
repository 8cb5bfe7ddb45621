"""Turn a table of answers into category numbers, refusing to guess."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

MISSING = -1
MAX_CATEGORIES = 21

type PerItem = Sequence[Any] | Mapping[Any, Sequence[Any]] | None
type Scale = tuple[Any, ...]

_REMEDY = (
    "If it means no answer, list it in missing=[...]; if it is an answer, "
    "give the scale from lowest to highest in categories=[...]."
)


class DataError(ValueError):
    """The data cannot be read as persons' answers to items."""


def encode(
    table: pd.DataFrame, missing: PerItem, categories: PerItem
) -> tuple[np.ndarray, list[Scale]]:
    """Each answer's position on its item's scale, or `MISSING`, and the scales."""
    absent = by_item(missing, table.columns, "missing")
    declared = by_item(categories, table.columns, "categories")
    positions, seen = {}, {}
    for item, column in table.items():
        positions[item], values = pd.factorize(column)
        seen[item] = values.tolist()
        if item not in declared and getattr(column.dtype, "ordered", False):
            levels = column.dtype.categories
            declared[item] = tuple(v for v in levels if v not in absent.get(item, ()))
    answers = {item: [v for v in seen[item] if v not in absent.get(item, ())] for item in seen}
    scales = declared | _infer_scales({i: a for i, a in answers.items() if i not in declared})

    codes = np.empty(table.shape, np.int8)
    for j, item in enumerate(table.columns):
        scale = scales[item]
        _check_scale(item, scale, answers[item])
        lookup = [scale.index(v) if v in answers[item] else MISSING for v in seen[item]]
        codes[:, j] = np.array([*lookup, MISSING])[positions[item]]
    return codes, [scales[item] for item in table.columns]


def by_item(option: PerItem, items: pd.Index, name: str) -> dict[Hashable, Scale]:
    if option is None:
        return {}
    if not isinstance(option, Mapping):
        option = dict.fromkeys(items, option)
    for item in option:
        if item not in items:
            raise DataError(f"{name}= names {item!r}, which is not a column. Check its spelling.")
    return {item: tuple(as_list(values)) for item, values in option.items()}


def as_list(values: Any) -> list[Any]:
    """A collection's members, or a lone value in a list."""
    return list(values) if pd.api.types.is_list_like(values) else [values]


def _infer_scales(answers: Mapping[Hashable, list[Any]]) -> dict[Hashable, Scale]:
    """Scales of whole numbers. Each runs over its item's range, unused codes included."""
    used = {item: sorted(_whole(item, v) for v in values) for item, values in answers.items()}
    pooled = sorted({code for codes in used.values() for code in codes})
    if set(pooled) <= {0, 1}:
        return dict.fromkeys(used, (0, 1))
    if pooled == [-1, 1]:
        return dict.fromkeys(used, (-1, 1))
    for item, codes in used.items():
        if (stray := _stray(codes, widest_gap=2)) is not None:
            raise _stray_error(item, stray, codes)
    stray = _stray(pooled, widest_gap=1)
    if stray is None and pooled[0] < 0 and pooled[0] != -pooled[-1]:
        stray = pooled[0]
    if stray is not None:
        raise _stray_error(next(i for i, codes in used.items() if stray in codes), stray, pooled)
    # An item with fewer than two different answers shows no range, and takes the table's.
    ranges = {item: codes if len(codes) > 1 else pooled for item, codes in used.items()}
    return {item: tuple(range(codes[0], codes[-1] + 1)) for item, codes in ranges.items()}


def _whole(item: Hashable, value: Any) -> int:
    if isinstance(value, int | float | np.number | np.bool_) and float(value).is_integer():
        return int(value)
    raise DataError(
        f"Item {item!r} has the value {value!r}, which is not a whole number. {_REMEDY} "
        "If the column is not an item, drop it or make it the index."
    )


def _stray(codes: list[int], widest_gap: int) -> int | None:
    """A code cut off from the rest by more than `widest_gap` unused ones."""
    gaps = np.flatnonzero(np.diff(codes) > widest_gap + 1)
    if not gaps.size:
        return None
    return codes[0] if codes[gaps[0]] < 0 else codes[gaps[0] + 1]


def _stray_error(item: Hashable, stray: int, codes: list[int]) -> DataError:
    others = _show(code for code in codes if code != stray)
    return DataError(
        f"Item {item!r} has the code {stray}, which stands apart from {others}. {_REMEDY}"
    )


def _check_scale(item: Hashable, scale: Scale, answers: list[Any]) -> None:
    if not 2 <= len(scale) <= MAX_CATEGORIES or len(set(scale)) < len(scale):
        raise DataError(
            f"Item {item!r} has the categories {_show(scale)}, but needs 2 to {MAX_CATEGORIES} "
            "different ones. Give them in categories=[...], merge some, or drop the column."
        )
    for value in answers:
        if value not in scale:
            raise DataError(
                f"Item {item!r} has the value {value!r}, which is not among {_show(scale)}. "
                + _REMEDY
            )


def _show(values: Iterable[Any]) -> str:
    texts = [repr(value) for value in values]
    return ", ".join(texts if len(texts) <= 8 else [*texts[:4], "...", texts[-1]])
