"""An experiment's claims, checked against its results."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from morlrun import statistics
from morlrun.arrays import FloatArray
from morlrun.report.layout import Claim, Quantity, Relation
from morlrun.report.rows import Row, as_text, by_seed, group, matching, number, select

Status = Literal["holds", "cannot be told", "fails", "FAILS", "skipped"]
"""Only FAILS fails the command. A finding may be false, or be left open by the evidence."""

_WORST_FIRST: tuple[Status, ...] = ("FAILS", "fails", "cannot be told", "holds")
_SAME_MEASUREMENT = 0.02  # without seeds to give an interval, a finding needs a wider gap

_RELATIONS: dict[Relation, tuple[Callable[[float, float], bool], int]] = {
    "at_least": (operator.ge, 1),
    "above": (operator.gt, 1),
    "at_most": (operator.le, -1),
    "below": (operator.lt, -1),
}
_STATISTICS: dict[str, Callable[[FloatArray], float]] = {
    "mean": np.mean,
    "iqm": lambda values: statistics.interquartile_mean(values).value,
    "min": np.min,
    "max": np.max,
}


class Verdict(NamedTuple):
    says: str
    status: Status
    evidence: str


class _Check(NamedTuple):
    status: Status
    evidence: str
    slack: float = 0.0


class _Measured(NamedTuple):
    value: float
    by_seed: dict[int, float] | None  # None for a constant


class _UnmeasurableError(Exception):
    def __init__(self, status: Status, reason: str) -> None:
        self.check = _Check(status, reason, -np.inf)


def check_claim(claim: Claim, rows: Sequence[Row], published: Sequence[Row]) -> Verdict:
    checks = list(_checks(claim, rows, published))
    made = [check for check in checks if check.status != "skipped"]
    if not made:
        return Verdict(claim.says, "skipped", checks[0].evidence)
    failed = [check for check in made if check.status != "holds"]
    tightest = min(made, key=lambda check: (_WORST_FIRST.index(check.status), check.slack))
    evidence = tightest.evidence
    if len(checks) > 1:
        skipped = f", {len(checks) - len(made)} skipped" if len(made) < len(checks) else ""
        tally = f"{len(made) - len(failed)} of {len(made)}{skipped}"
        evidence = f"{tally}; {'worst' if failed else 'closest'}: {evidence}"
    return Verdict(claim.says, tightest.status, evidence)


def _checks(claim: Claim, rows: Sequence[Row], published: Sequence[Row]) -> Iterator[_Check]:
    selected = select(published if claim.value.published else rows, claim.value.where)
    if not selected:
        yield _Check("FAILS", f"no results match {claim.value.where}")
    for key, part in group(selected, claim.each).items():
        fixed = dict(zip(claim.each, key, strict=True))
        metrics = matching(part, [claim.value.metric]) or [claim.value.metric]
        for metric in metrics:
            names = [f"{column}={as_text(value)}" for column, value in fixed.items()]
            place = " ".join([*names, *([metric] if len(metrics) > 1 else [])])
            for relation, limit in claim.limits.items():
                try:
                    value = _measure(claim.value, metric, part)
                    other = _limit(limit, claim.value.metric, metric, fixed, rows, published)
                    check = _compare(value, relation, other, claim)
                except _UnmeasurableError as error:
                    check = error.check
                named = place and check.status != "skipped"
                yield check._replace(evidence=f"{place}: {check.evidence}") if named else check


def _limit(
    limit: float | Quantity,
    pattern: str,
    metric: str,
    fixed: Row,
    rows: Sequence[Row],
    published: Sequence[Row],
) -> _Measured:
    if not isinstance(limit, Quantity):
        return _Measured(limit, None)
    selected = rows_of(limit, fixed, published if limit.published else rows)
    return _measure(limit, metric if limit.metric == pattern else limit.metric, selected)


def rows_of(quantity: Quantity, fixed: Row, rows: Sequence[Row]) -> list[Row]:
    """The rows behind a quantity, for one combination of the values of a claim's `each`."""
    # Its own `where` wins, so that each of several labels can be held against one.
    same = {column: value for column, value in fixed.items() if column not in quantity.where}
    selected = select(rows, quantity.where)
    return [row for row in selected if all(row.get(c, v) == v for c, v in same.items())]


def _measure(quantity: Quantity, metric: str, rows: Sequence[Row]) -> _Measured:
    for row in rows:
        if row.get("status") == "unfinished":
            raise _UnmeasurableError("FAILS", f"{row['label']}: {row['_reason']}")
    if rows and all("status" in row for row in rows):
        raise _UnmeasurableError("skipped", f"{rows[0]['label']}: {rows[0]['status']}")
    values = np.array([v for row in rows if (v := number(row, metric)) is not None])
    if len(values) == 0:
        raise _UnmeasurableError("FAILS", f"no values of '{metric}' match {quantity.where}")
    seeds = {s: v * quantity.times + quantity.plus for s, v in by_seed(rows, metric).items()}
    value = float(_STATISTICS[quantity.statistic](values)) * quantity.times + quantity.plus
    return _Measured(value, None if quantity.published else seeds)


def _compare(value: _Measured, relation: Relation, limit: _Measured, claim: Claim) -> _Check:
    satisfies, direction = _RELATIONS[relation]
    holds = satisfies(value.value, limit.value)
    evidence = f"{value.value:.6g}, needs {relation.replace('_', ' ')} {limit.value:.6g}"
    slack = direction * (value.value - limit.value) / (abs(limit.value) or 1.0)
    if not (claim.significant or claim.finding):
        return _Check("holds" if holds else "FAILS", evidence, slack)
    own = value.by_seed or dict.fromkeys(limit.by_seed or [0], value.value)
    other = limit.by_seed or dict.fromkeys(own, limit.value)
    difference, _ = statistics.paired_difference(own, other)
    lead, margin = direction * difference.value, difference.margin
    if not np.isnan(margin):
        evidence += f"; paired difference {difference.value:.3g} ± {margin:.2g}"
    elif claim.finding:
        margin = _SAME_MEASUREMENT * abs(limit.value)
        evidence += "; one measurement"
    else:
        evidence += "; significance needs two seeds or more"
    if holds and lead > margin:
        return _Check("holds", evidence, slack)
    if not claim.finding:
        return _Check("FAILS", evidence, slack)
    return _Check("fails" if lead < -margin else "cannot be told", evidence, slack)
