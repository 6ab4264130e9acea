"""The command line's flags and its help."""

import argparse
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from morlrun.errors import UserError
from morlrun.version import VERSION


class Command(NamedTuple):
    function: str
    """`module:name`, imported when used. It takes the catalog and the remaining words, and says
    whether everything succeeded."""
    usage: str
    summary: str


COMMANDS = {
    "list": Command(
        "morlrun.cli.describe:list_options",
        "",
        "environments, algorithms, what fits what, experiments",
    ),
    "tradeoff": Command(
        "morlrun.cli.studies:tradeoff",
        "[KEY=VALUE ...] [tolerance=0.01]",
        "a few policies from the largest total to the most even, and what each costs",
    ),
    "front": Command(
        "morlrun.cli.studies:front",
        "[KEY=VALUE ...] [reference=[X,Y]]",
        "the Pareto front of a task's returns, and its hypervolume",
    ),
    "export": Command(
        "morlrun.cli.studies:export",
        "DIR... [seed=N] [p=P] [episodes=5] [out=DIR]",
        "a stored policy as tables that a person can read",
    ),
    "recommend": Command(
        "morlrun.cli.recommend:recommend",
        "DIR [k=10] [out=DIR]",
        "a list of unseen items for every user of a log",
    ),
    "tune": Command(
        "morlrun.cli.studies:tune",
        "[KEY=VALUE ...] [KEY=RANGE ...] [trials=N]",
        "search an algorithm's settings, on seeds kept apart",
    ),
    "report": Command(
        "morlrun.cli.commands:report",
        "DIR... [out=DIR]",
        "rebuild tables, figures and report.html from stored runs",
    ),
    "eval": Command(
        "morlrun.cli.commands:evaluate",
        "DIR... [KEY=VALUE ...] [out=DIR]",
        "evaluate stored policies again, with no retraining",
    ),
    "render": Command(
        "morlrun.cli.commands:render",
        "DIR... [seed=N] [picks=N] [out=DIR]",
        "a GIF of a stored policy acting",
    ),
}

_DESCRIPTION = """\
Train and evaluate fair multi-objective RL, with a proven bound beside each score.

examples:
  morlrun algo=nsw_q env=ftn depth=5                  one run, ending in its table
  morlrun -m algo=nsw_q,linear_q env=ftn depth=5,6,7  a sweep, ending in one table
  morlrun algo=plan env=taxi welfare=egalitarian      a near-optimal fair policy
  morlrun algo=maca env=recsys                        recommendation, on synthetic data
  morlrun experiment=ftn_table                        a published table beside ours
  morlrun env=taxi --cfg job                          every setting of a run
  morlrun env=taxi seeds=20 out=outputs/taxi          repeat it to resume or add seeds"""

_EPILOGUE = """\
top-level settings: seed, seeds, threads, device, out, checkpoint_seconds, tensorboard,
measure_memory. A bare key such as depth=5 means the one setting of that name, here env.depth.

exit status: 0 done, 1 a job or a claim failed, 2 a mistake in the command, 130 interrupted"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see morlrun --help")


def _parser(choices: str = "") -> argparse.ArgumentParser:
    usages = [f"morlrun {name} {command.usage}".strip() for name, command in COMMANDS.items()]
    summaries = [f"  {name:<12}{command.summary}" for name, command in COMMANDS.items()]
    parser = _Parser(
        prog="morlrun",
        usage="\n       ".join(["morlrun [-m] [KEY=VALUE ...]", *usages]),
        description="\n".join([_DESCRIPTION, "", "commands:", *summaries]),
        epilog=f"choices:\n{choices}\n\n{_EPILOGUE}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("words", nargs="*", help=argparse.SUPPRESS)
    add("-h", "--help", action="store_true", help="show this help")
    add("--version", action="version", version=f"morlrun {VERSION}", help="show the version")
    add("-m", "--multirun", action="store_true", help="sweep over values joined by commas")
    add("-r", "--run", action="store_false", dest="multirun", default=False, help=argparse.SUPPRESS)
    add("-c", "--cfg", choices=["job", "hydra", "all"], help="show the settings and do not run")
    add("-p", "--package", metavar="GROUP", help="with --cfg, show only this part")
    add("--resolve", action="store_true", help=argparse.SUPPRESS)  # --cfg always resolves
    add(
        "-cd",
        "--config-dir",
        "-cp",
        "--config-path",
        metavar="DIR",
        action="append",
        default=[],
        help="a folder with your own YAML files and modules",
    )
    add("-cn", "--config-name", metavar="NAME", default="config", help="your own primary config")
    add(
        "-i",
        "--info",
        nargs="?",
        const="all",
        choices=["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"],
        metavar="TOPIC",
        help="show how Hydra finds and composes the files",
    )
    add(
        "-sc",
        "--shell-completion",
        action="store_true",
        help='set up: eval "$(morlrun -sc install=bash)"',
    )
    return parser


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    return _parser().parse_intermixed_args(argv)


def help_text(choices: str) -> str:
    return _parser(choices).format_help()
