"""Stored runs in; a report's files or GIFs out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from morlrun.config.catalog import Catalog
from morlrun.errors import UserError
from morlrun.render.animation import render_gif
from morlrun.report.files import write_report
from morlrun.report.sections import Section, build_sections
from morlrun.runner.agents import load_agent, stored_trials
from morlrun.runner.execute import Outcome
from morlrun.runner.listener import Failure
from morlrun.store.out_files import prepare_out, write_files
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


def render_folders(
    catalog: Catalog, roots: Sequence[Path], arguments: Sequence[str], out: Path | None
) -> Iterator[str]:
    """Yield each file written, and the reason for each run passed over."""
    refusals = []
    chosen = stored_trials(catalog, roots, arguments)
    for job, key in chosen:
        assert job.source is not None
        agent = load_agent(job, key)
        with TemporaryDirectory() as scratch:
            drawn = Path(scratch) / "agent.gif"
            try:
                render_gif(agent.environment, agent.task, agent.policy, agent.rng, drawn)
            except UserError as error:
                refusals.append(f"{job}: {error}")
                continue
            name = f"{job.source.folders[key].path.absolute().name}-{key}.gif"
            folder = prepare_out(out or roots[0])
            write_files(folder, {name: drawn.read_bytes()})
        yield str(folder / name)
    if len(refusals) == len(chosen):
        raise UserError(refusals[0])
    yield from (f"not drawn: {refusal}" for refusal in refusals)
