"""Stored runs, turned into rows with named columns."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from morlrun.report.rows import Row, as_cell, as_text, finished, group, natural_order
from morlrun.statistics import ROUNDING
from morlrun.store.out_folder import StoredRun
from morlrun.store.records import ComponentRecord, Curves, ExperimentRecord, SeedRecord

GROUP_COLUMNS = {
    "env": "env",
    "dataset": "dataset",
    "algo": "algo",
    "welfare": "welfare_fn",
    "protocol": "protocol",
}
_SCORES = ("welfare", "welfare_of_mean", "bound", "bound_exact", "share_of_bound")
_DERIVED = (
    "gap",
    "scored_zero",
    "train_seconds",
    "seconds",
    "seconds_to_converge",
    "steps_to_converge",
    "peak_memory_mb",
)
_IDENTITY = ("run", "label", "labels", "seed", "status", "trained_for")
_RESERVED = {*_IDENTITY, "env_steps", *_SCORES, *_DERIVED}
_CONVERGED_WITHIN = 0.01


def _convergence(curves: Curves) -> Row:
    """When the `welfare` curve first came within 1% of its highest point."""
    points = curves.get("welfare", [])
    best = max((value for _, _, value in points), default=0.0)
    near = (point for point in points if point[2] >= best - _CONVERGED_WITHIN * abs(best))
    steps, seconds, _ = next(near, (None, None, None))
    return {"steps_to_converge": steps, "seconds_to_converge": seconds}


def _seed_columns(result: SeedRecord) -> Row:
    score, bound = result.columns["welfare"] or 0.0, result.columns["bound"]
    gap = None if bound is None else bound - score
    return {
        "seed": result.seed,
        **result.columns,
        **({"share_of_bound": None} if score < 0 else {}),
        **result.figures,
        "env_steps": result.env_steps,
        "gap": 0.0 if bound and gap and abs(gap) < ROUNDING * abs(bound) else gap,
        "scored_zero": float(score == 0),
        "train_seconds": result.train_seconds,
        "seconds": result.seconds,
        **_convergence(result.curves),
        "peak_memory_mb": result.peak_memory_mb,
        "_curves": result.curves,
        "_floor": result.floor,
        "_passes_bound": result.passes_bound,
    }


@dataclass(frozen=True)
class Results:
    """Keys of a row that start with an underscore are not columns."""

    runs: Sequence[StoredRun]
    experiment: ExperimentRecord | None = None

    @cached_property
    def cases(self) -> list[str]:
        return list({name: None for run in self.runs for case in run.record.cases for name in case})

    @cached_property
    def setting_columns(self) -> dict[str, str]:
        """For each `group.setting`, its column: the bare name, unless that would clash."""
        skipped = self.experiment.skipped if self.experiment else []
        every = [run.record.components for run in self.runs] + [s.components for s in skipped]
        owners: dict[str, set[str]] = {}
        for components in every:
            for group_name, component in components.items():
                for name in component.settings:
                    owners.setdefault(name, set()).add(group_name)
        taken = {*_RESERVED, *GROUP_COLUMNS.values(), *self.metrics, *self.cases}
        return {
            f"{owner}.{name}": name if len(groups) == 1 and name not in taken else f"{owner}.{name}"
            for name, groups in sorted(owners.items())
            for owner in sorted(groups)
            if not (owner == "env" and name in self.cases)
        }

    @cached_property
    def metrics(self) -> list[str]:
        ordered = sorted(self.runs, key=lambda run: run.record.run)
        found = {
            name: None
            for run in ordered
            for result in run.results
            for name in result.columns | result.figures
        }
        returns = [name for name in found if name.startswith("return_")]
        return list(dict.fromkeys([*_SCORES, *returns, "env_steps", *found]))

    def _settings_of(self, components: dict[str, ComponentRecord]) -> Row:
        row: Row = {}
        for group_name, component in components.items():
            row[GROUP_COLUMNS[group_name]] = component.option
            for name, value in component.settings.items():
                path = f"{group_name}.{name}"
                row[path] = row[self.setting_columns.get(path, path)] = as_cell(value)
        return row

    def _rows_of(self, run: StoredRun, expected: int) -> list[Row]:
        record = run.record
        task = str([c for name, c in record.components.items() if name != "algo"]) + record.inputs
        trained = record.trained_welfare or record.components["welfare"]
        parameters = (
            f"{name}={as_text(as_cell(v))}" for name, v in trained.settings.items() if v is not None
        )
        shared = {
            "run": record.run,
            **self._settings_of(record.components),
            "trained_for": " ".join([trained.option, *parameters]),
            "labels": "; ".join(record.labels),
            "_labels": record.labels,
        }
        digest = hashlib.sha256(task.encode()).hexdigest()
        cases = [{**shared, **case, "_task": f"{digest} {case}"} for case in record.cases]
        rows = [cases[result.case] | _seed_columns(result) for result in run.results]
        if len(rows) < expected:
            reason = "some seeds failed or have not finished"
            rows += [case | {"status": "unfinished", "_reason": reason} for case in cases]
        return rows

    @cached_property
    def rows(self) -> list[Row]:
        """In an experiment, a run stands once for each label that it has."""
        if self.experiment is None:
            return [row for run in self.runs for row in self._rows_of(run, expected=1)]
        stored = {run.record.run: run for run in self.runs}
        rows = []
        for entry in self.experiment.entries:
            own = [{"run": entry.run, "status": "unfinished", "_reason": "its folder is missing"}]
            if run := stored.get(entry.run):
                own = self._rows_of(run.only(entry.seeds), len(entry.seeds) * len(run.record.cases))
            rows += [{"label": entry.label, **row} for row in own]
        for skipped in self.experiment.skipped:
            absent = {"label": skipped.label, "status": skipped.status, "_reason": skipped.reason}
            rows.append(absent | self._settings_of(skipped.components))
        labels = [run["label"] for run in self.experiment.layout["runs"]]
        return sorted(rows, key=lambda row: labels.index(row["label"]))

    @cached_property
    def _one_row_a_run(self) -> list[Row]:
        return [rows[0] for rows in group(self.rows, ["run"]).values() if "run" in rows[0]]

    @cached_property
    def varying(self) -> list[str]:
        """The settings that take several values among the runs that have them."""
        rescored = any(run.record.trained_welfare for run in self.runs)
        return [
            column
            for column in [*self.setting_columns.values(), *["trained_for"] * rescored]
            if len({row[column] for row in self._one_row_a_run if column in row}) > 1
        ]

    @cached_property
    def dimensions(self) -> list[str]:
        return self.dimensions_within(None)

    def dimensions_within(self, first: str | None) -> list[str]:
        """Few columns that, after `first`, tell the runs apart. Named settings are preferred."""
        runs = [rows[0] for rows in group(self.rows, [first, "run"]).values() if "run" in rows[0]]
        paths = {".".join(path.split(".")[:2]) for run in self.runs for path in run.record.given}
        named = [
            c for path, c in self.setting_columns.items() if path in paths and c in self.varying
        ]
        chosen: list[str] = []
        distinct = len(group(runs, [first]))
        for column in dict.fromkeys([*GROUP_COLUMNS.values(), *named, *self.varying, "run"]):
            count = len(group(runs, [first, *chosen, column]))
            if count > distinct:
                chosen.append(column)
                distinct = count
        return chosen

    def public(self) -> tuple[list[str], list[Row]]:
        """The columns and rows of `results.csv`, in an order that no command affects."""
        present = {
            c for row in self._one_row_a_run for c in ("dataset", "label", "labels") if row.get(c)
        }
        identity = [*(["dataset"] if "dataset" in present else []), *self.varying]
        columns = [
            "run",
            "env",
            "algo",
            "welfare_fn",
            "seed",
            *identity,
            *self.cases,
            *self.metrics,
        ]
        order = ["env", "algo", "welfare_fn", *identity, "run", "seed", *self.cases]
        rows = [copies[0] for copies in group(finished(self.rows), order).values()]
        rows.sort(key=lambda row: [natural_order(row.get(column)) for column in order])
        return columns + [c for c in ("label", "labels") if c in present], rows
