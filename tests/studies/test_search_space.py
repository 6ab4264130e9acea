import numpy as np
import pytest
from optuna.distributions import FloatDistribution, IntDistribution

from morlrun.config.catalog import Catalog
from morlrun.config.job_list import make_job_list
from morlrun.errors import UserError
from morlrun.studies.search_space import Range, default_space, given_space, split_ranges

CATALOG = Catalog()
# Planners and baselines: they take no step size, and `mf_rerank` searches its one setting itself.
NOTHING_TO_TUNE = {"plan", "ravi", "random", "popular", "oracle", "mf", "mf_rerank", "greedy"}
BUDGETS = {"algo.steps", "algo.episodes", "algo.epochs", "algo.epoch_steps"}


def job_of(*arguments, catalog=CATALOG):
    return make_job_list(catalog, arguments, multirun=False).jobs[0]


def range_of(argument):
    ranges, _ = split_ranges([argument])
    (found,) = given_space(job_of("algo=nsw_q"), ranges, CATALOG).values()
    return found


@pytest.mark.parametrize(
    ("argument", "distribution"),
    [
        ("alpha=interval(0,1)", FloatDistribution(0, 1)),
        ("algo.alpha=tag(log, interval(1e-2, 1))", FloatDistribution(0.01, 1, log=True)),
        ("algo.episodes=int(interval(10,50))", IntDistribution(10, 50)),
        ("algo.episodes=tag(log,int(interval(10,50)))", IntDistribution(10, 50, log=True)),
        ("algo.episodes=int(tag(log,interval(10,50)))", IntDistribution(10, 50, log=True)),
    ],
)
def test_intervals(argument, distribution):
    assert range_of(argument).distribution == distribution


@pytest.mark.parametrize(
    ("argument", "values"),
    [
        ("algo.episodes=range(10,40,10)", [10, 20, 30]),
        ("algo.episodes=range(3,0,-1)", [1, 2, 3]),
        ("alpha=range(0.1,0.4,0.1)", [0.1, 0.2, 0.3]),
        ("algo.episodes=choice(null, 5, 5)", [None, 5]),
        ("keep_best=true,false", [True, False]),
        ("update=choice(myopic, immediate)", ["myopic", "immediate"]),
        ("update=myopic,'immediate'", ["myopic", "immediate"]),
    ],
)
def test_lists_of_values(argument, values):
    assert range_of(argument).every_value() == values


def test_single_values_with_commas_are_not_ranges(write):
    fixed = ["weights=[1,2]", "out=a,b", "start='a,b'", f"path={write('', 'a,b.csv')}"]
    assert split_ranges(fixed) == ([], fixed)


@pytest.mark.parametrize(
    "ends", [(0, 1, False), (0.99, 0.9999, True), (1e-6, 1, True), (-5e4, 1, False)]
)
def test_a_rounded_draw_stays_inside_and_near(ends):
    low, high, log = ends
    found = Range(FloatDistribution(low, high, log=log))
    for drawn in (low + (high - low) * np.random.default_rng(0).random(500) ** 3).tolist():
        value = found.value(drawn)
        assert low < value < high or value == drawn
        assert abs(value - drawn) <= 1e-3 * min(high - low, drawn if log else np.inf)
    assert Range(FloatDistribution(0, 1)).value(0.123456) == 0.123


@pytest.mark.parametrize("algo", sorted(set(CATALOG.options("algo")) - NOTHING_TO_TUNE))
def test_every_shipped_learner_has_a_valid_space_that_leaves_its_budget_alone(algo):
    space = default_space(job_of(f"algo={algo}"), CATALOG)
    assert space and not BUDGETS & space.keys()


def test_every_shipped_space_belongs_to_an_algorithm():
    assert set(CATALOG.options("search")) <= set(CATALOG.options("algo"))


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("alpa: interval(0,1)", "no setting 'alpa'"),
        ("when keep_best=true: 1", "needs ranges"),
        ("alpha: interval(0,1)\nwhen alpha=1: {}", "to be a choice"),
        ("alpha: [1]\nwhen keep_best=true: {alpha: [1]}", "two ranges"),
        ("alpha: 0.5", "not a range"),
        ("alpha: []", "nothing to choose"),
    ],
)
def test_a_mistake_in_a_space_names_its_file(write, content, said):
    catalog = Catalog([write(content, "search/nsw_q.yaml").parents[1]])
    with pytest.raises(UserError, match=f"search/nsw_q.yaml.*{said}"):
        default_space(job_of("algo=nsw_q", catalog=catalog), catalog)
