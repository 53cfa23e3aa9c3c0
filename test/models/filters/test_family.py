"""What each kind must show. The contract that all share is in test/models/test_contract.py."""

import re
from typing import NamedTuple

import numpy as np
import pytest
import torch
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.svm import SVR
from support import kinds
from support.kernels import RandomKernel, gram_stages
from support.ros import ROOT
from support.systems import pendulum, relative_error
from support.textbook import Chain, LinearSystem, bits, one_step, probabilities_of

import psm_ros
from psm_ros import InputError, Settings
from psm_ros.models.filters.hse_psr.fit import RIDGES, gaussian, gram_regression
from psm_ros.numerics.sketch import TensorSketch, cp_als, cp_deflation
from psm_ros.training.random_features import Rng
from psm_ros.training.scan import all_beliefs

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:A PSRNN ignores", "ignore:This hse-psr"),
]


@pytest.mark.parametrize("inputs", [0, 2])
def test_kalman_converges_to_the_true_filter(inputs):
    system = LinearSystem(1, inputs=inputs)
    test = system.run(3000, 2)
    true = system.predictions(*test)
    few, many = (
        np.square(one_step(psm_ros.fit(*system.run(steps, 1), "kalman"), *test) - true)[50:].mean()
        for steps in (500, 30_000)
    )
    assert many < few / 10 and many < 0.002 * np.square(true - test[0]).mean()


@pytest.mark.parametrize("commands", [1, 2])
def test_hmm_gives_probabilities_that_converge_to_the_forward_algorithm(commands):
    chain = Chain(1, commands=commands)
    test, distances = chain.run(2000, 2), []
    for steps in (500, 100_000):
        model = psm_ros.fit(*chain.run(steps, 1), "hmm")
        found = probabilities_of(model, *test)
        assert (found > 0).all() and np.allclose(found.sum(1), 1)
        distances.append(np.abs(found - chain.probabilities(*test)).sum(1).mean() / 2)
    assert distances[1] < min(0.02, distances[0] / 3)
    np.testing.assert_array_equal(model.symbols, np.arange(4)[:, None])
    np.testing.assert_allclose(one_step(model, *test), found @ model.symbols, atol=1e-5)


def test_hmm_takes_a_rare_contact_for_real():
    """A contact of one step is always followed, two steps on, by another."""
    contact = np.zeros((20_000, 1))
    contact[np.random.default_rng(0).choice(np.arange(0, 19_990, 8), 100)[:, None] + [0, 2]] = 1
    live = psm_ros.fit(contact, kind="hmm").filter()
    for reading in [0] * 30 + [1]:
        live.update(None, [reading])
    assert live.probabilities()[:3, 1] == pytest.approx([0, 1, 0], abs=0.1)


def test_hmm_sums_over_what_a_missing_reading_could_have_been():
    model = kinds.fitted("hmm")
    gappy = model.filter()
    patient = model.filter()
    for observation, action in zip(*kinds.data("hmm", 30, 1), strict=True):
        gappy.update(action, observation)
        patient.update(action, observation)
    gappy.update([1], [np.nan, np.nan])
    expected = patient.probabilities([[1], [0]])[1]
    np.testing.assert_allclose(gappy.probabilities([[0]])[0], expected, atol=1e-5)


def test_hmm_knows_the_value_of_a_constant_channel_and_its_own_limit():
    random = np.random.default_rng(0)
    readings = np.column_stack([random.integers(2, size=400), np.full(400, 7)])
    np.testing.assert_array_equal(psm_ros.fit(readings, kind="hmm").symbols, [[0, 7], [1, 7]])
    with pytest.raises(InputError, match="60 symbols and 5 commands"):
        psm_ros.fit(*(random.integers(n, size=(2000, 1)) for n in (60, 5)), kind="hmm")


def test_random_features_approach_the_gram_form():
    stages = gram_stages([pendulum(600, 0)], 100)

    def beliefs(kernel):
        weights, _ = gram_regression(stages, kernel, *RIDGES[0])
        return all_beliefs(weights, stages.fold, torch.tensor([90]))[40:90]

    exact = beliefs(gaussian)
    few, many = ((beliefs(RandomKernel.maker(d, 0)) - exact).square().mean() for d in (32, 8192))
    assert many < few / 20


def test_hse_psr_refuses_what_would_exhaust_memory():
    readings = np.random.default_rng(0).normal(size=(400_000, 1))
    for settings in (None, Settings(samples=300_000)):
        with pytest.raises(InputError, match=r"\d+ samples needs \d+ GB"):
            psm_ros.fit(readings, kind="hse-psr", settings=settings)


def test_psrnn_gains_from_its_start_and_from_refinement():
    """Refinement lowers the mean error over its horizon, so that is the one step that is scored."""
    (train, _), test = pendulum(1500, 0), pendulum(400, 1)[0]

    def error(**options):
        model = psm_ros.fit(train, kind="psrnn", horizon=1, settings=Settings(**options))
        return np.square(one_step(model, test, test[:, :0]) - test)[20:].mean()

    closed = error(refinement_steps=0)
    assert error(refinement_steps=800) < closed < 0.5 * error(refinement_steps=0, start="random")


@pytest.mark.parametrize("kind", ["psrnn", "factored-psrnn"])
def test_a_discrete_psrnn_nears_the_true_likelihood(kind):
    chain = Chain(1)
    test = chain.run(2000, 2)
    model = psm_ros.fit(*chain.run(8000, 1), kind, 1, settings=Settings(refinement_steps=160))
    ignorant = bits(np.tile(np.bincount(test[0][:, 0].astype(int)) / 2000, (2000, 1)), test[0])
    true, ours = bits(chain.probabilities(*test), test[0]), bits(one_by_one(model, *test), test[0])
    assert ours - true < 0.25 * (ignorant - true)


def one_by_one(model, observations, actions):
    """Under NumPy, which spares a compilation."""
    weights = model.weights
    belief, found = weights.filter.initial, []
    for x in ((observations - weights.units.mean) * weights.units.gain).astype("f4"):
        found.append(weights.head.probabilities(belief, actions[0], 1))
        belief = weights.filter.update(belief, actions[0], x)
    return np.array(found)


@pytest.mark.parametrize("decompose", [cp_als, cp_deflation])
def test_a_sketch_gives_back_its_terms(decompose):
    rng = Rng(0, torch.device("cpu"))
    terms = [torch.nn.functional.normalize(rng.normal(3, size).float()) for size in (30, 20, 40)]
    terms[0] *= torch.tensor([[3], [2], [1]])
    sketch = TensorSketch((30, 20, 40), 7, 32768, rng.uniform)
    sketch.add(*terms)
    true, found = (
        torch.einsum("ki,kj,kl->ijl", *x) for x in (terms, decompose(sketch, 6, rng.normal))
    )
    assert (found - true).norm() < 0.1 * true.norm()


def test_a_factored_psrnn_never_builds_the_tensor():
    """At this size the tensor would have 27 million entries."""
    readings = np.cumsum(np.random.default_rng(0).normal(size=(700, 12)), 0) % 7
    settings = Settings(state_size=300, factors=2, refinement_steps=0, samples=400)

    class Largest(torch.overrides.TorchFunctionMode):
        entries = 0

        def __torch_function__(self, function, types, args=(), kwargs=None):
            out = function(*args, **kwargs or {})
            self.entries = max(self.entries, out.numel() if torch.is_tensor(out) else 0)
            return out

    with Largest() as largest:
        model = psm_ros.fit(readings, kind="factored-psrnn", settings=settings)
    assert model.weights.filter.from_observation.shape == (300, 2)
    assert largest.entries < 300**3 / 4


@pytest.mark.parametrize(
    ("case", "regressor", "stage_one"),
    [
        ("kalman", Lasso(1e-4, max_iter=5000), "joint"),
        ("kalman", SVR(kernel="linear", C=0.3, epsilon=0.02), "joint"),
        ("hmm", LogisticRegression(), "joint"),
        ("psrnn", Ridge(), "joint"),
        ("rff-psr-thesis", Ridge(), "joint"),
        ("rff-psr-thesis", Ridge(), "conditional"),
    ],
)
@pytest.mark.filterwarnings("ignore:Objective did not converge")
def test_stage_one_takes_a_regressor(case, regressor, stage_one):
    train, test = kinds.data(case, 1000, 0), kinds.data(case, 200, 1)
    plain, changed = (
        relative_error(psm_ros.fit(*train, case, quick=True, settings=settings), *test)
        for settings in (Settings(stage_one), Settings(stage_one, regressor=regressor))
    )
    assert changed != plain and changed < 1.5 * plain + 0.01
    assert not hasattr(regressor, "n_features_in_")


@pytest.mark.parametrize("kind", ["kalman", "hse-psr", "psrnn", "factored-psrnn", "hmm"])
def test_a_constant_channel_and_gaps_are_taken(kind):
    observations, actions = kinds.data(kind, 400, 0)
    observations = np.hstack([observations, np.full((400, 1), 7.0)])
    observations[[50, 120, 121], [0, 1, 1]] = np.nan
    model = psm_ros.fit(observations, np.hstack([actions, 0 * actions]), kind, quick=True)
    live = model.filter()
    live.update([1, 0], observations[0])
    mean, std = live.predict(np.ones((3, 2)))
    assert np.isfinite([mean, std]).all() and (mean[:, 2] == 7).all()


@pytest.mark.parametrize("case", ["psrnn", "factored-psrnn", "without commands"])
def test_the_planner_refuses_a_model_that_ignores_actions(case):
    model = (
        kinds.fitted(case)
        if case in kinds.CASES
        else psm_ros.fit(pendulum(300, 0)[0], None, "kalman")
    )
    with pytest.raises(InputError, match="ignores actions"):
        psm_ros.Planner(model, model.filter())


def test_the_example_of_an_own_kind_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, names = (ROOT / "docs" / "family.md").read_text(), {}
    names["observations"], names["actions"] = pendulum(1500, 0)
    exec(re.findall(r"```python\n(.*?)```", page.partition("## Your own")[2], re.S)[0], names)
    assert relative_error(names["model"], *pendulum(200, 1)) < 0.2
    with pytest.raises(InputError, match=r"load\(path, kind=Leaky\)"):
        psm_ros.load("leaky.psm")


class Flat(NamedTuple):
    initial: torch.Tensor

    @classmethod
    def fit(cls, stages):
        return cls(torch.ones(3))

    def update(self, belief, action, observation):
        return self.initial


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kind": "hmm"}, "discrete readings.*observation 0 alone has 200"),
        ({"kind": dict}, "must be a NamedTuple"),
        ({"kind": Flat}, "leading dimensions"),
        ({"kind": "hse-psr", "settings": Settings(regressor=Ridge())}, "takes no regressor"),
        ({"kind": "kalman", "settings": Settings(factors=3)}, "takes no factors"),
        ({"kind": "kalman", "settings": Settings(regressor=LogisticRegression())}, "classifier"),
        ({"kind": "psrnn", "settings": Settings(history=100, future=100)}, "too little data"),
        ({"settings": Settings(state_size=200)}, "state_size must be"),
    ],
)
def test_what_a_kind_cannot_do_is_named(options, cause):
    with pytest.raises(InputError, match=cause):
        psm_ros.fit(*pendulum(200, 0), **options)
