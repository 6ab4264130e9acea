"""What a reader must know before comparing a table's scores: its ceiling, floor and budgets."""

from collections.abc import Iterable, Sequence

import numpy as np

from morlrun.report.rows import Row, finished, group, name_of, seed_values

_NEAR = 0.95  # a bound that some policy has come this near cannot be far off
_SAME_BUDGET = 1.25  # a learner may leave unused what is too little for a batch or a check
_MOST_NAMES = 6


def _bounded(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if row.get("bound") is not None]


def _comes_near(rows: list[Row]) -> bool:
    bound, gap = seed_values(rows, "bound").mean(), seed_values(rows, "gap").mean()
    return bool(gap <= (1 - _NEAR) * abs(bound))


def mark_loose_bounds(rows: Iterable[Row]) -> None:
    """Where a bound is not known to be the optimum, and no run on that task has come near it."""
    for task in group(_bounded(rows), ["_task"]).values():
        if not any(map(_comes_near, group(task, ["run"]).values())):
            for row in task:
                row["_loose"] = not row["bound_exact"]


def bound_name(rows: Iterable[Row]) -> str:
    bounded = _bounded(rows)
    whose = "fitted model's " if any("fitted_welfare" in row for row in bounded) else ""
    if bounded and all(row["bound_exact"] for row in bounded):
        return f"{whose}optimum"
    return f"{whose}bound{', may be loose' if any(r.get('_loose') for r in bounded) else ''}"


def _listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - _MOST_NAMES
    return "; ".join(distinct[:_MOST_NAMES]) + (f"; and {more} more" if more > 0 else "")


def bound_notes(rows: list[Row], names: Sequence[str | None]) -> list[str]:
    notes = []
    bounded = _bounded(rows)
    doubtful = [row for row in bounded if row.get("_loose")]
    if doubtful:
        # Only a column that is the same throughout a task can name it.
        tasks = group(bounded, ["_task"]).values()
        own = [c for c in names if all(len(group(task, [c])) == 1 for task in tasks)]
        where = _listed(name_of(row, own) for row in doubtful)
        which = f" ({where})" if where and len(doubtful) < len(bounded) else ""
        notes.append(
            f"The bound may be loose{which}: no policy here has come within {1 - _NEAR:.0%} of it, "
            "so the optimum may be far lower."
        )
    if any(row["welfare"] < 0 < row["bound"] for row in bounded):
        notes.append("A negative welfare has no share of the bound; in a mean it counts as 0%.")
    return notes


def _no_better_than_random(rows: list[Row]) -> bool:
    floors = [row["_floor"] for row in rows]
    if rows[0]["algo"] == "random" or not all(floors):
        return False
    if all(row["bound"] is not None for row in rows) and _comes_near(rows):
        return False  # Nothing could do much better.
    reach = np.mean([floor.welfare + floor.margin for floor in floors])
    return bool(seed_values(rows, "welfare").mean() <= reach)


def floor_notes(rows: list[Row], names: Sequence[str | None]) -> list[str]:
    by_advice: dict[str, list[str]] = {}
    for own in group((row for row in rows if "_floor" in row), ["run", "_task"]).values():
        if _no_better_than_random(own):
            floors = [row["_floor"] for row in own]
            suited = next(algo for algo in floors[0].suited if algo != own[0]["algo"])
            score = np.mean([floor.welfare for floor in floors])
            name = name_of(own[0], names) or own[0]["algo"]
            by_advice.setdefault(suited, []).append(f"{name} (random scores {score:z.4g})")
    return [
        f"No better than random play: {_listed(found)}. algo={suited} suits such a task."
        for suited, found in by_advice.items()
    ]


def budget_notes(rows: list[Row], names: Sequence[str | None]) -> list[str]:
    """The widest spread of training steps among learners on one task."""
    widest, note = _SAME_BUDGET, []
    learners = [row for row in finished(rows) if row.get("env_steps")]
    for task in group(learners, ["_task"]).values():
        runs = group(task, ["run"]).values()
        budgets = sorted((seed_values(r, "env_steps").mean(), name_of(r[0], names)) for r in runs)
        (fewest, first), (most, last) = budgets[0], budgets[-1]
        if most / fewest > widest:
            widest = float(most / fewest)
            note = [
                f"Budgets differ, as far as {fewest:,.0f} environment steps ({first}) against "
                f"{most:,.0f} ({last}); steps=N gives every learner the same."
            ]
    return note
