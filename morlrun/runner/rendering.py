"""Stored runs in; GIFs out."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from morlrun.config.catalog import Catalog
from morlrun.errors import UserError
from morlrun.render.animation import render_gif
from morlrun.runner.agents import load_agent, stored_trials
from morlrun.store.out_files import prepare_out, write_files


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
