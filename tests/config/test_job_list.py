from itertools import product
from pathlib import Path

import pytest

from morlrun.config.catalog import Catalog
from morlrun.config.job_list import make_job_list
from morlrun.errors import UserError
from tests.conftest import PLUGINS

CATALOG = Catalog([PLUGINS])


def jobs(line, *more):
    words = line.split()
    return make_job_list(CATALOG, [w for w in words if w != "-m"] + list(more), "-m" in words).jobs


@pytest.mark.parametrize("spelling", ["depth=5", "env.depth=5", "+depth=5", "++env.depth=5"])
def test_every_spelling_of_a_key_takes_effect(spelling):
    (job,) = jobs(spelling)
    assert job.env.depth == 5


def test_a_swept_key_applies_only_to_the_jobs_that_have_it():
    found = jobs("-m algo=nsw_q,linear_q update=myopic,immediate")
    assert [getattr(job.algo, "update", None) for job in found] == ["myopic", "immediate", None]


def test_ranges_globs_and_lists_sweep():
    assert [job.env.depth for job in jobs("-m depth=range(2,7,2)")] == [2, 4, 6]
    assert [job.env.picks for job in jobs("-m picks=[1,2],[3]")] == [[1, 2], [3]]
    assert len(jobs("-m welfare=glob(*arian)")) == 2


def test_swept_seeds_join_one_job():
    assert [job.seeds for job in jobs("-m seed=7,1,3")] == [(1, 3, 7)]


def test_interpolations_see_overrides():
    (job,) = jobs("algo=toy env=pair rounds=${env.horizon} horizon=3")
    assert job.algo.rounds == 3


@pytest.mark.parametrize("text", ["007", "1e3", "Zoë (west) [2]", "a,b", "true", "x=y"])
def test_text_settings_are_taken_as_typed(text):
    (job,) = jobs("algo=toy env=pair", f"first={text}", f"out=runs {text}")
    assert (job.env.first, job.options.out) == (text, Path(f"runs {text}"))


def test_every_tuned_file_is_found_and_the_command_line_beats_it():
    lines = {}
    for algo, env, welfare in product(*map(CATALOG.options, ("algo", "env", "welfare"))):
        lines[f"{algo}_{env}"] = f"algo={algo} env={env}"
        lines[f"{algo}_{env}_{welfare}"] = f"algo={algo} env={env} welfare={welfare}"
    for name in CATALOG.options("tuned"):
        tuned = CATALOG.file("tuned", name)["algo"]
        (job,) = jobs(lines[name])
        assert {key: job.components["algo"].record.settings[key] for key in tuned} == tuned
    assert jobs("algo=maca env=recsys epochs=7")[0].algo.epochs == 7


def test_the_run_hash_follows_settings_and_file_content_alone(tmp_path):
    fruits = tmp_path / "fruits.csv"
    fruits.write_text("a,b\n1,2\n3,4\n")

    def run(line=""):
        return jobs(f"fruits={fruits} {line}")[0].run

    first = run()
    assert run("threads=1 seed=4 seeds=2 out=elsewhere hydra/launcher=joblib") == first
    assert len({first, run("picks=2"), run("alpha=0.123"), run("welfare=ggf")}) == 4
    fruits.write_text("a,b\n1,2\n3,5\n")
    assert run() != first


def test_a_path_parameter_keeps_its_data_set(tmp_path):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment" / "two.yaml").write_text(
        "title: t\nparameters: {kiva: null}\nruns:\n"
        "- {label: A, with: 'algo=random env=recsys dataset=ml_100k'}\n"
        "- {label: K, with: 'algo=random env=recsys dataset=kiva dataset.path={kiva}'}\n"
    )
    job_list = make_job_list(Catalog([tmp_path]), ["experiment=two", "dataset=synthetic"], False)
    assert [job.components["dataset"].option for job in job_list.jobs] == ["synthetic", "kiva"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("depth=-9", "depth=-9 is not allowed"),
        ("depth=true", "does not take true or false"),
        ("alpha=nan", "finite"),
        ("alpha=inf", "finite"),
        ("welfare=p_mean p=nan", "p=nan is not allowed"),
        ("+env.dpeth=5", r"did you mean depth\?"),
        ("env=taxi depth=5", r"env=taxi has no setting 'depth' \(it belongs to env=ftn\)"),
        ("-m algo=nsw_q,linear_q p=1", "belongs to welfare=p_mean"),
        ("episodes=5", "algo.episodes or protocol.episodes"),
        ("depth=5 env.depth=5", "both set env.depth"),
        ("depth=5 depth=6", "keep one"),
        ("depth=5,6", "add -m"),
        ("-m depth=5,-1", "depth=-1"),
        ("-m threads=1,2", "whole command"),
        ("-m seed=range(0,1000000000)", "100,000"),
        ("dataset=ml_100k", "takes no data set"),
        ("algo=nsw", "did you mean nsw_q"),
        ("~depth", "cannot be deleted"),
        ("depth=", "has no value"),
        ("picks=[1,", "cannot read the value"),
        ("depth.x=1 depth=3", "has no part"),
        ("hydra.run.dir=x out=y", "keep one"),
        ("hydra.verbose=true", "not support hydra.verbose"),
        ("algo._target_=os.system", "must name a subclass"),
        ("-m experiment=turns horizon=4,6", "give this command one"),
        ("experiment=turns depth=4", "no setting 'depth'"),
    ],
)
def test_mistakes_name_their_cause(line, message):
    with pytest.raises(UserError, match=message):
        jobs(line)
