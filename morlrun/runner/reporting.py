"""Stored runs in; a report's files out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from morlrun.report.files import write_report
from morlrun.report.sections import Section, build_sections
from morlrun.runner.execute import Outcome
from morlrun.runner.listener import Failure
from morlrun.store.out_files import prepare_out
from morlrun.store.out_folder import find_experiments, find_runs


@dataclass(frozen=True)
class Report:
    out: Path
    sections: list[Section]
    problems: list[str]
    """Failed jobs, failed claims and impossible scores. Any of them makes the command fail."""
    blames_input: bool = False
    """Whether jobs failed, and each because of its settings or its input."""


def _job_problems(failures: Sequence[Failure]) -> list[str]:
    by_job: dict[str, list[Failure]] = {}
    for failure in failures:
        by_job.setdefault(failure.job, []).append(failure)
    return [
        f"job failed: {first}{f', and {len(more)} more of its trainings' if more else ''}"
        for first, *more in by_job.values()
    ]


def report_outcome(outcome: Outcome) -> Report:
    sections = build_sections(outcome.runs, [outcome.experiment] if outcome.experiment else [])
    write_report(outcome.out, sections)
    problems = [problem for section in sections for problem in section.problems]
    blames_input = {failure.blames_input for failure in outcome.failures} == {True}
    problems = _job_problems(outcome.failures) + problems
    return Report(outcome.out, sections, problems, blames_input)


def report_folders(roots: Sequence[Path], out: Path | None) -> Report:
    """Merge stored runs. By default one folder gets its own report, and several a new folder."""
    sections = build_sections(find_runs(roots), find_experiments(roots))
    out = prepare_out(out or (roots[0] if len(roots) == 1 else None))
    write_report(out, sections)
    return Report(out, sections, [problem for section in sections for problem in section.problems])
