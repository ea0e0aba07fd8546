import pytest

from raydib.analysis import progress
from raydib.analysis.results import Results
from raydib.analysis.study import importances
from raydib.errors import InputError


def test_the_answer_names_the_best_and_its_cheapest_tie(ladder):
    verdict = ladder.run.verdict()
    assert str(verdict) == (
        f"The most accurate candidate is {ladder.best} (dib, 3 rounds): 90.00% accuracy for 8 s "
        f"of training. The cheapest one statistically tied with it is {ladder.close} (dib, 2 "
        "rounds): 89.00% accuracy for 4 s of training. Within 2 s, logitboost lost to the best "
        "single network: 70.00% against 80.00%."
    )


@pytest.mark.parametrize(("errors", "outcome"), [(10, "beat"), (38, "tied with"), (55, "lost to")])
def test_boosting_meets_one_network_at_a_cost_that_both_reach(build, errors, outcome):
    build.trial("single", (build.wrong_on(range(40)), 5.0))
    _, rival, _ = build.trial(
        "dib",
        (build.wrong_on(range(60)), 2.0),
        (build.wrong_on(range(errors)), 2.0),
        (build.wrong_on([]), 50.0),  # no single network had this long
    )
    (duel,) = build.open().verdict().duels
    assert (duel.budget, duel.boosted["candidate"], duel.outcome) == (5.0, rival, outcome)


def test_round_0_is_no_win_for_boosting(build):
    build.trial("dib", (build.wrong_on([]), 2.0), (build.wrong_on(range(20)), 2.0))
    build.trial("single", (build.wrong_on(range(40)), 5.0))
    verdict = build.open().verdict()
    assert "(one network)" in str(verdict)
    assert verdict.duels[0].outcome == "lost to"


def test_the_answer_is_for_the_latest_hardware(build):
    (ours,) = build.trial("dib", (build.wrong_on(range(60)), 9.0))
    build.trial("dib", (build.wrong_on([]), 1.0), hardware="H100")
    verdict = build.open().verdict()
    assert verdict.best["candidate"] == ours
    assert "cheaper" not in str(verdict)


def test_failures_that_differ_in_numbers_have_one_cause(build):
    for error in ("out of memory", "diverged in epoch 3", "diverged in epoch 12"):
        build.failure(error)
    assert progress.failures(build.open().trials).to_dict("records") == [
        {"cause": "diverged in epoch 3", "trials": 2, "example": 1},
        {"cause": "out of memory", "trials": 1, "example": 0},
    ]


def test_hypervolume_grows_only_when_the_front_moves(ladder):
    shares = progress.hypervolume(Results(ladder.run.folder))
    assert list(shares.diff().dropna() > 0) == [True, True, True, False]
    assert shares.iloc[-1] == 1


def test_a_shared_stage_counts_for_each_trial_that_reached_it(build):
    first = build.wrong_on(range(5)), 3.0
    (root, _), _ = (build.trial("dib", first, (build.wrong_on(range(n)), 1.0)) for n in (20, 30))
    run = build.open()
    assert list(Results(run.folder).outcomes["candidate"]) == [root, root]
    assert progress.training_time(run.trials).iloc[-1].to_dict() == {"spent": 5, "unshared": 8}


@pytest.fixture
def grid(build):
    """Width decides the score, and the position does nothing."""
    for width in (8, 16, 32, 64):
        for at in (1, 2, 3, 4):
            q = build.wrong_on(range(at, at + 80 - width))
            build.trial("dib", (q, 1.0), layer_width=width, insert_at=at)
    return build


def test_importance_goes_to_the_setting_that_matters(grid):
    assert importances(Results(grid.open().folder))["dib"]["layer_width"] > 0.9


def test_the_effect_of_position_and_shape_is_laid_out_in_order(grid):
    figure = grid.open().figures()["insertion"]
    assert figure.layout.yaxis.ticktext == ("8", "16", "32", "64")
    expected = [[pytest.approx(1 - (80 - width) / 300)] * 4 for width in (8, 16, 32, 64)]
    assert list(map(list, figure.data[0].z)) == expected


def test_the_study_serves_optunas_plots_and_storage(grid, tmp_path):
    import optuna

    grid.failure("out of memory")
    grid.trial("logitboost", (grid.wrong_on(range(99)), 0.5), code="ecoc", learning_rate=0.1)
    run, storage = grid.open(), f"sqlite:///{tmp_path}/study.db"
    run.to_optuna(storage, "run")
    study = optuna.load_study(study_name="run", storage=storage)
    assert [trial.state.name for trial in study.trials] == [*["COMPLETE"] * 16, "FAIL", "COMPLETE"]
    assert study.trials[5].params == {"layer_width": 16, "insert_at": 2, "method": "dib"}
    front = set(run.front[["accuracy", "train_seconds"]].itertuples(index=False, name=None))
    assert {tuple(trial.values) for trial in study.best_trials} == front
    assert optuna.visualization.plot_pareto_front(study).data
    with pytest.raises(InputError, match="already has a study"):
        run.to_optuna(storage, "run")
