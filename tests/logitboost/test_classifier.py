import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris, make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from raydib import InputError, LogitBoostClassifier
from raydib.logitboost.blackbox import line_search
from raydib.logitboost.plan import LogitBoostSettings

IRIS = load_iris(return_X_y=True)


def boosted(rounds=20, **parameters):
    return LogitBoostClassifier(rounds, random_state=0, **parameters)


@parametrize_with_checks([LogitBoostClassifier()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_every_setting_is_a_parameter():
    assert set(LogitBoostSettings.model_fields) <= set(boosted().get_params())


@pytest.mark.parametrize(
    "options", [{}, {"code": "ecoc"}, {"weak_learner": DecisionTreeClassifier(max_depth=2)}]
)
def test_staged_predictions_are_those_of_shorter_ensembles(options):
    x, y = IRIS
    model = boosted(12, **options).fit(x, y)
    staged = list(model.staged_predict_proba(x))
    assert len(staged) == model.rounds_ == 12
    np.testing.assert_array_equal(staged[4], boosted(5, **options).fit(x, y).predict_proba(x))
    np.testing.assert_array_equal(list(model.staged_predict(x))[-1], model.predict(x))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("learner", [None, DecisionTreeRegressor(max_depth=2)])
def test_importances_find_the_columns_that_matter(form, learner):
    x = np.random.default_rng(0).normal(size=(600, 8))
    model = boosted(weak_learner=learner).fit(form(x), x[:, 2] + x[:, 5] > 0)
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.feature_importances_[[2, 5]].sum() > 0.8


def test_a_frame_may_hold_categories_text_and_gaps():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "town": pd.Categorical(rng.choice(list("abcdef"), 400)),
            "kind": rng.choice(np.array(["x", "y", None], object), 400),
            "size": pd.array(rng.choice([1, 2, None], 400), dtype="Int64"),
        }
    )
    y = np.where(frame["town"].isin(list("ace")) ^ frame["kind"].isna(), "yes", "no")
    model = boosted(60).fit(frame, y)
    assert model.score(frame, y) == 1
    assert model.feature_importances_[2] < 0.2
    # Categories are matched by value, whatever their order or type.
    assert model.score(frame.assign(town=frame["town"].astype(str)), y) == 1
    assert (
        model.score(frame.assign(town=frame["town"].cat.reorder_categories(list("fedcba"))), y) == 1
    )
    unseen, gaps = (model.predict_proba(frame.assign(town=town)) for town in ("new", None))
    np.testing.assert_array_equal(unseen, gaps)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["kind", "town", "size"]])


def test_a_column_of_ids_is_refused_by_name():
    frame = pd.DataFrame({"id": [f"row {i}" for i in range(1200)], "size": range(1200)})
    with pytest.raises(InputError, match="column 'id': 1,200 categories"):
        boosted().fit(frame, frame["size"] % 2)


def test_rows_may_come_dense_or_sparse_whichever_way_the_model_was_fitted():
    x, y = load_digits(return_X_y=True)
    for form in (np.asarray, sparse.csr_matrix):
        model = boosted(5).fit(form(x), y)
        np.testing.assert_array_equal(
            model.predict_proba(x), model.predict_proba(sparse.coo_array(x))
        )


def test_images_keep_their_shape():
    digits = load_digits()
    model = boosted(40).fit(digits.images, digits.target)
    assert model.score(digits.images, digits.target) > 0.99
    with pytest.raises(InputError, match="holds a table"):
        model.predict(digits.data)


def test_patience_stops_on_held_out_rows():
    x, y = make_classification(400, flip_y=0.3, random_state=0)
    for learner in (None, DecisionTreeRegressor(max_depth=3)):
        assert 5 < boosted(500, patience=5, weak_learner=learner).fit(x, y).rounds_ < 100


@pytest.mark.parametrize("code", ["shared", "ecoc", "one-vs-rest"])
@pytest.mark.parametrize(
    "learner",
    [DecisionTreeClassifier(max_depth=1), Ridge(), KNeighborsClassifier(3), LogisticRegression()],
)
def test_any_learner_lowers_the_training_loss_in_every_round(learner, code):
    x, y = IRIS
    model = boosted(25, weak_learner=learner, code=code, learning_rate=1).fit(x, y)
    losses = [-np.log(p[np.arange(len(y)), y]).mean() for p in model.staged_predict_proba(x)]
    assert (np.diff(losses) <= 1e-9).all()
    assert model.score(x, y) > 0.94


def test_the_line_search_finds_the_least_loss():
    # Three of four rows lie on the side that h gives them, so the best odds are 3 to 1.
    step, target = np.tile([-1.0, 1.0], (4, 1)), np.eye(2)[[1, 1, 1, 0]]
    alpha = line_search(np.zeros((4, 2)), step, target, np.ones(4), 4)
    assert softmax(alpha * step[0])[1] == pytest.approx(0.75, abs=1e-5)
    assert line_search(np.zeros((4, 2)), -step, target, np.ones(4), 4) == 0


def test_a_fixed_weight_mixes_the_prior_in_and_holds_no_rows_out():
    x, y = IRIS
    prior = LogisticRegression(C=0.01).fit(x, y)
    mixed = clone(boosted(prior=FrozenEstimator(prior), prior_weight=0.25)).fit(x, y)
    expected = 0.75 * boosted().fit(x, y).predict_proba(x) + 0.25 * prior.predict_proba(x)
    np.testing.assert_allclose(mixed.predict_proba(x), expected, atol=1e-5)


def test_the_fitted_weight_trusts_a_right_prior_and_not_a_wrong_one():
    x = np.random.default_rng(0).normal(size=(300, 40))
    y = x.sum(axis=1) > 0

    def prior(sign):
        return lambda rows: softmax(sign * np.outer(rows.sum(axis=1), [-1, 1]), axis=1)

    assert boosted(prior=prior(1)).fit(x, y).prior_weight_ > 0.8
    assert boosted(prior=prior(-1)).fit(x, y).prior_weight_ == 0


@pytest.mark.parametrize("learner", [None, Ridge()])
def test_under_loss_the_prior_is_where_boosting_starts(learner):
    x, y = IRIS
    prior = LogisticRegression(C=0.01).fit(x, y)
    model = boosted(prior=prior, prior_use="loss", prior_weight=1, weak_learner=learner).fit(x, y)
    np.testing.assert_allclose(model.predict_proba(x), prior.predict_proba(x), atol=1e-4)
    with pytest.raises(InputError, match="prior"):
        model.set_params(prior=None).predict(x)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"leaves": 1}, "leaves=1"),
        ({"code": "hamming"}, "code='hamming'"),
        ({"class_weight": {7: 2}}, "no class 7"),
        ({"class_weight": {0: -2}}, "from 0 up"),
        ({"weak_learner": "tree"}, "weak_learner must be"),
        ({"weak_learner": Ridge(), "leaves": 4}, "leaves is for the built-in trees"),
        ({"patience": 3, "validation": 1.5}, "validation=1.5"),
        ({"prior": np.ones((150, 3))}, "function of X"),
        ({"prior": LogisticRegression()}, "FrozenEstimator"),
        ({"prior": lambda x: np.ones((len(x), 3))}, "row 1 sums to 3"),
        ({"prior": lambda x: np.full((len(x), 2), 0.5)}, "shape"),
        ({"prior_use": "loss", "prior_weight": 0.5}, "needs a prior"),
        ({"prior_weight": 0.5}, "prior_weight"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(InputError, match=message):
        boosted(**parameters).fit(*IRIS)
