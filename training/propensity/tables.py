"""Train a propensity model on a user's labelled table."""

import shlex
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.artifacts.bundle import Bundle
from app.core.arrays import Bools, Ints
from app.core.errors import BadInput, NotEnoughData
from app.propensity.columns import Column, spelling
from training.propensity import screening
from training.propensity.config import Config
from training.propensity.encoding import inputs_per_column
from training.propensity.examples import MIN_PER_OUTCOME, Examples, sample
from training.propensity.trainer import fit_and_evaluate, one_thread, random_split
from training.run import Run, TrainedModel

MAX_COLUMNS = 1_000
_RARE_OUTCOMES = 2_000
_YES = {"1", "yes"}  # true is spelt 1
_NO = {"0", "no"}


@one_thread()
def train_table(
    columns: Mapping[str, NDArray[Any]],
    label: str,
    positive: str | None,
    keep: Collection[str],
    config: Config,
    run: Run,
    ignored: Collection[str] = (),
) -> TrainedModel:
    """A column is float64 with NaN for missing, or objects that are text or None."""
    if len(columns) > MAX_COLUMNS + 1:
        raise BadInput(f"The table has {len(columns):,} columns. Keep at most {MAX_COLUMNS:,} and the label.")
    labelled, labels, positive = read_labels(columns[label], label, positive)
    # A sample must not starve a rare outcome.
    enough = int(_RARE_OUTCOMES / min(labels.mean(), 1 - labels.mean()))
    chosen = sample(len(labelled), max(config.max_rows, enough), run.rng("rows"))
    features = {name: values[labelled[chosen]] for name, values in columns.items() if name != label}
    examples, left_out = examples_of(features, labels[chosen], keep, run)
    model, metrics, summary = fit_and_evaluate(
        examples, random_split(examples, run, "a random fifth of the rows"), config, run
    )

    summary.insert(0, f"It learned when {label} is {positive} from {len(examples):,} rows.")
    if unlabelled := len(columns[label]) - len(labelled):
        summary.append(f"{unlabelled:,} rows have no label and were left out.")
    if len(chosen) < len(labelled):
        summary.append(f"Those rows are a sample of {len(labelled):,}; the setting max_rows raises it.")
    summary += [f"The column {name} was left out: it is {reason}." for name, reason in left_out.items()]
    metrics |= {"label": label, "positive": positive, "left_out": left_out}
    values = {"ignored": sorted({label, *left_out, *ignored})}
    return TrainedModel(Bundle(values=values, parts={"model": model.bundle()}), metrics, summary)


def read_labels(values: NDArray[Any], label: str, positive: str | None) -> tuple[Ints, Bools, str]:
    """Which rows have a label, whether each of those is positive, and the positive value as it is written."""
    counts = screening.value_counts(values)
    shown = {spelling(text): text for text in counts}
    listed = ", ".join(repr(text[:40]) for text, _ in counts.most_common(8))
    listed += ", ..." if len(counts) > 8 else ""
    if len(counts) < 2:
        held = f"only the value {listed}" if counts else "no values"
        raise NotEnoughData(
            f"The label {label!r} has {held}. Add rows of both outcomes, or choose another --label."
        )
    if positive is not None:
        wanted = {spelling(positive)} & set(shown)
        if not wanted:
            raise BadInput(f"The label {label!r} is never {positive!r}. Give --positive one of {listed}.")
    else:
        wanted = _YES & set(shown)
        # Beside 2, a 1 may as well mean no; beside yes and no, a third value may mean unknown.
        others = set(shown) - _YES - _NO
        if not wanted or (others and (len(shown) > 2 or values.dtype != object)):
            raise BadInput(
                f"The label {label!r} has the values {listed}. "
                "Name the one to predict with --positive VALUE; all others then count as negative."
            )
    column = Column(label, "category", list(shown.values()))
    codes = column.numbers(values)
    labelled = np.flatnonzero(~np.isnan(codes))
    labels = np.isin(codes[labelled], [column.number(text) for text in wanted])
    return labelled, labels, shown[min(wanted)]


def examples_of(
    features: Mapping[str, NDArray[Any]], labels: Bools, keep: Collection[str], run: Run
) -> tuple[Examples, dict[str, str]]:
    """The usable columns as examples, and why each other one was left out."""
    if min(labels.sum(), (~labels).sum()) < MIN_PER_OUTCOME:
        raise NotEnoughData(
            f"The table has {labels.sum():,} positive and {(~labels).sum():,} negative rows. "
            f"Add rows until it has at least {MIN_PER_OUTCOME} of each."
        )
    columns, rows, left_out, leaks = [], [], {}, []
    for done, (name, values) in enumerate(features.items()):
        run.progress("Checking the columns", done + 1, len(features))
        column = screening.describe(name, values, inputs_per_column(len(features)))
        numbers = column.numbers(values)
        if name not in keep and screening.is_id(column, values):
            left_out[name] = "id-like"
        elif screening.is_constant(numbers):
            left_out[name] = "id-like" if len(screening.value_counts(values)) > 1 else "constant"
        elif name not in keep and screening.leaks_label(column, numbers, labels):
            leaks.append(name)
        else:
            columns.append(column)
            rows.append(numbers)
    if leaks:
        ignore, retain = (
            " ".join(f"{flag} {shlex.quote(name)}" for name in leaks) for flag in ("--ignore", "--keep")
        )
        raise BadInput(
            f"The label is given away by {' and by '.join(map(repr, leaks))}, which alone predicts "
            f"it almost perfectly. If that is only known after the outcome, pass {ignore}. "
            f"If it is known before, pass {retain}."
        )
    if not columns:
        raise NotEnoughData(
            "The table has no column to learn from, only ids and constants. Add columns that vary."
        )
    count = len(labels)
    examples = Examples(columns, np.column_stack(rows), labels, np.arange(count), np.zeros(count, np.int64))
    return examples, left_out
