"""Telling that two spellings are one label."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import polars as pl

_PROBE_ROWS = 512
_NO_BREAK_SPACE = "[\u00a0\u202f]"
_WHOLE_NUMBER = re.compile(r"(-?)\+?0*([0-9]+)(?:\.0*)?")


def tidy(label: str) -> str:
    """Without outer spaces, and with each accent and space in one form."""
    return unicodedata.normalize("NFC", re.sub(_NO_BREAK_SPACE, " ", label.strip()))


def relabelled(values: pl.Series, change: Callable[[str], str | None]) -> pl.Series:
    """Text with each distinct label changed once. Other types of text become String if need be."""
    labels = values.unique().drop_nulls().to_list()
    changes = {label: new for label in labels if (new := change(label)) != label}
    return values.cast(pl.String).replace(changes) if changes else values


def tidied(values: pl.Series) -> pl.Series:
    """Every label tidy, and blanks null, in the type that `tidy_type` gives."""
    probe = values.head(_PROBE_ROWS)
    if values.dtype != pl.String or 2 * probe.n_unique() < len(probe):
        return relabelled(values, lambda label: tidy(label) or None).cast(tidy_type(values.dtype))
    text = values.str.strip_chars()
    lengths = text.str.len_bytes()
    if not lengths.equals(text.str.len_chars()):  # ASCII has one form, and normalising is slow
        text = text.str.replace_all(_NO_BREAK_SPACE, " ").str.normalize("NFC")
    return text.replace("", None) if lengths.min() == 0 else text


def tidy_type(dtype: pl.DataType) -> pl.DataType:
    if not isinstance(dtype, pl.Enum):
        return dtype
    return pl.Enum(list(dict.fromkeys(map(tidy, dtype.categories))))


def as_classes(labels: pl.Series) -> pl.Series:
    """One spelling for each class, in the labels' own type: an Enum has only those it lists."""
    if not isinstance(dtype := labels.dtype, pl.Enum):
        return relabelled(labels, tidy).cast(dtype)
    listed = dtype.categories.to_list()
    spellings = {tidy(label): label for label in sorted(listed, key=lambda one: one == tidy(one))}
    return relabelled(labels, lambda label: spellings[tidy(label)]).cast(dtype)


def _caseless(label: str) -> str:
    return tidy(label).casefold()


def _as_reread(label: str) -> str:
    """What is left of a label that a reader takes for a number or a Boolean."""
    label = _caseless(label)
    if whole := _WHOLE_NUMBER.fullmatch(label):
        return whole[1] + whole[2]
    return label.rstrip("0") if re.fullmatch(r"-?[0-9]+\.[0-9]+", label) else label


class Matcher:
    """Finds the one training level that a new label can stand for."""

    def __init__(self, levels: Iterable[str]) -> None:
        self._levels = set(levels)
        self._fits: dict[Callable[[str], str], dict[str, list[str]]] = {}

    def __call__(self, label: str) -> str:
        """The label itself if no level fits, or several do."""
        for key in () if label in self._levels else (tidy, _caseless, _as_reread):
            if fits := self._by(key).get(key(label)):
                return fits[0] if len(fits) == 1 else label
        return label

    def _by(self, key: Callable[[str], str]) -> dict[str, list[str]]:
        if key not in self._fits:
            fits = defaultdict(list)
            for level in self._levels:
                fits[key(level)].append(level)
            self._fits[key] = fits
        return self._fits[key]


def matched(values: pl.Series, levels: Sequence[str]) -> pl.Series:
    """Text in the spelling of these levels, wherever just one of them fits."""
    return relabelled(values, Matcher(levels))
