"""The commands. Each imports only what it needs, so that help and mistakes are quick."""

from argparse import Namespace
from pathlib import Path
from pkgutil import resolve_name

from morlrun.cli import describe
from morlrun.cli.arguments import COMMANDS, help_text
from morlrun.config.catalog import Catalog
from morlrun.config.job_list import JobList, make_job_list
from morlrun.config.overrides import Override, suggestion
from morlrun.errors import UserError


def dispatch(arguments: Namespace) -> bool:
    """Run a command, and say whether all of it succeeded."""
    catalog = Catalog(arguments.config_dir, arguments.config_name)
    words: list[str] = arguments.words
    if arguments.help:
        print(help_text(describe.choices(catalog)), end="")
        return True
    if arguments.shell_completion:
        describe.complete_in_shell(catalog, words)
        return True
    if arguments.package and not arguments.cfg:
        raise UserError("--package goes with --cfg; add --cfg job")
    if words and "=" not in words[0] and not words[0].startswith("~"):
        command = COMMANDS.get(words[0])
        if command is None:
            raise UserError(
                f"'{words[0]}' is not a command{suggestion(words[0], COMMANDS)}; write settings "
                f"as key=value, or use one of: {', '.join(COMMANDS)}"
            )
        if arguments.cfg or arguments.info or arguments.multirun:
            raise UserError(f"{words[0]} takes no -m, --cfg or --info; drop the flag")
        return bool(resolve_name(command.function)(catalog, words[1:]))
    job_list = make_job_list(catalog, words, arguments.multirun)
    if arguments.info:
        describe.print_hydra_info(job_list, arguments.info)
    elif arguments.cfg:
        print(describe.settings_yaml(job_list, arguments.cfg, arguments.package), end="")
    else:
        return _run(job_list)
    return True


def _run(job_list: JobList) -> bool:
    from morlrun.cli.progress import ProgressDisplay
    from morlrun.cli.terminal import print_report
    from morlrun.runner.execute import execute

    with ProgressDisplay() as display:
        if job_list.experiment and job_list.experiment.layout.tune:
            from morlrun.studies.tune import tuned_experiment

            job_list = tuned_experiment(job_list, display)
        outcome = execute(job_list, display)
    from morlrun.runner.reporting import report_outcome

    return print_report(report_outcome(outcome))


def folders_and_settings(command: str, words: list[str]) -> tuple[list[Path], list[str]]:
    folders = [word for word in words if "=" not in word or Path(word).is_dir()]
    if not folders:
        raise UserError(f"{command} needs a folder; give the out folder of an earlier command")
    return [Path(folder) for folder in folders], [word for word in words if word not in folders]


def take_out(settings: list[str]) -> tuple[Path | None, list[str]]:
    overrides = [Override.parse(setting, may_sweep=False) for setting in settings]
    given = [override.values(Path)[0] for override in overrides if override.key == "out"]
    if len(given) > 1:
        raise UserError("out is given twice; keep one")
    rest = [str(override) for override in overrides if override.key != "out"]
    return (Path(given[0]).expanduser() if given and given[0] else None), rest


def report(catalog: Catalog, words: list[str]) -> bool:
    folders, settings = folders_and_settings("report", words)
    out, others = take_out(settings)
    if others:
        raise UserError(f"report takes only folders and out=DIR; drop {others[0]}")
    from morlrun.cli.terminal import print_report
    from morlrun.runner.reporting import report_folders

    return print_report(report_folders(folders, out))


def evaluate(catalog: Catalog, words: list[str]) -> bool:
    from morlrun.config.stored import stored_job_list

    return _run(stored_job_list(catalog, *folders_and_settings("eval", words)))


def render(catalog: Catalog, words: list[str]) -> bool:
    from morlrun.runner.rendering import render_folders

    folders, settings = folders_and_settings("render", words)
    out, others = take_out(settings)
    for line in render_folders(catalog, folders, others, out):
        print(line)
    return True
