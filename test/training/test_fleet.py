"""Fits on more data than is held in memory, alone and shared among workers."""

import json
import os
import signal
import socket

import numpy as np
import pytest
from support import bags, images
from support.cli import psm
from support.systems import motion, pendulum, relative_error
from support.textbook import Chain, LinearSystem, one_step, probabilities_of

import psm_ros
from psm_ros import InputError, Settings
from psm_ros.core import corpus, tree
from psm_ros.core.corpus import Corpus
from psm_ros.core.episode import Episode
from psm_ros.data.episode_cache import cache
from psm_ros.data.frames import episodes_in, episodes_of
from psm_ros.data.recording import read_pieces
from psm_ros.training.splits import divide, spread
from psm_ros.workflows.survey import survey

pytestmark = pytest.mark.slow

SMALL = Settings(held_steps=2000, refinement_steps=32)


@pytest.fixture(scope="module")
def data():
    return pendulum(40_000, 0)


@pytest.fixture(scope="module")
def alone(data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(corpus, "CHUNK", 4096)
        yield psm_ros.fit(*data, quick=True, settings=SMALL)


@pytest.fixture
def cluster():
    from distributed import LocalCluster

    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(n_workers=2, **options) as found:
        yield found


def assert_same(model, other):
    for name, array in tree.leaves(model.weights).items():
        np.testing.assert_allclose(tree.leaves(other.weights)[name], array, rtol=1e-6, err_msg=name)


def test_a_split_and_its_chunks_lose_no_step():
    sizes = 5, 70_000, 333, 1000
    whole = Corpus.of(
        Episode(x[:, None], x[:, None][:, :0])
        for x in np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    )
    sample, rest = divide(whole, spread(whole.steps, 500, 5000, 2250), least=1)
    assert 6500 <= sample.steps <= 7500
    parts = sample.load() + [episode for chunk in rest.chunks() for episode in chunk.load()]
    assert all((np.diff(part.observations[:, 0]) == 1).all() for part in parts)
    found = np.sort(np.vstack([part.observations for part in parts])[:, 0])
    np.testing.assert_array_equal(found, np.arange(sum(sizes)))


def test_the_data_outside_memory_is_learned_from():
    (observations, actions), test = motion(20_000), motion(500, 1)
    whole, first = (
        relative_error(psm_ros.fit(observations[:n], actions[:n], settings=SMALL), *test)
        for n in (20_000, 2000)
    )
    assert whole < 0.95 * first


def test_kalman_and_hmm_converge_through_their_sums():
    system, chain = LinearSystem(1), Chain(1, commands=2)
    test, symbols = system.run(1000, 2), chain.run(1000, 2)
    model = psm_ros.fit(*system.run(60_000, 1), "kalman", settings=SMALL)
    assert np.square(one_step(model, *test) - system.predictions(*test))[50:].mean() < 0.004
    model = psm_ros.fit(*chain.run(100_000, 1), "hmm", settings=SMALL)
    assert (
        np.abs(probabilities_of(model, *symbols) - chain.probabilities(*symbols)).sum(1).mean()
        < 0.06
    )


def test_glitches_outside_memory_are_left_out(data):
    spoiled = data[0].astype(np.float32)
    spoiled[::997], spoiled[5::1009, 0] = 40, np.inf
    clean, dirty = (
        relative_error(psm_ros.fit(o, data[1], quick=True, settings=SMALL), *pendulum(600, 1))
        for o in (data[0], spoiled)
    )
    assert dirty < 2 * clean


def test_local_workers_give_the_same_model(data, alone):
    assert_same(alone, psm_ros.fit(*data, quick=True, settings=SMALL, workers=2))


def test_a_cluster_gives_the_same_model_though_a_worker_is_killed(data, alone, cluster):
    living = [nanny.pid for nanny in cluster.workers.values()]

    def kill_one(stage, done):
        if len(living) == 2 and stage == "Summing for the linear path" and done > 0.2:
            os.kill(living.pop(), signal.SIGKILL)

    address = cluster.scheduler_address
    assert_same(
        alone, psm_ros.fit(*data, quick=True, settings=SMALL, scheduler=address, progress=kill_one)
    )
    assert len(living) == 1


def test_an_absent_scheduler_is_named(data, monkeypatch):
    monkeypatch.setattr("psm_ros.core.processes.workers.CONNECT_S", 0.5)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="cannot reach a Dask scheduler"):
            psm_ros.fit(*data, scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")


def test_pieces_and_the_cache_give_the_frames_of_the_whole(tmp_path):
    bag = bags.write(tmp_path / "bag", images.with_cameras(bags.rover(300), 2, 5))
    found = survey([bag])
    [whole] = episodes_of(found.recordings[0], found.spec)
    pieces = episodes_in(read_pieces(bag, found.spec.sources, size=211), found.spec)
    parts = Corpus.of(cache(e, tmp_path / str(k)) for k, e in enumerate(pieces)).load()
    assert len(parts) > 5
    np.testing.assert_array_equal(
        np.vstack([np.hstack(p[:2]) for p in parts]), np.hstack(whole[:2])
    )
    for topic, row in whole.pictures.items():
        for ours, true in zip(np.concatenate([p.pictures[topic] for p in parts]), row, strict=True):
            assert ours is true is None or np.array_equal(ours.values(), true.values(), True)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    return [bags.write(folder / f"bag{k}", bags.rover(900, k)) for k in range(8)]


def test_the_command_fits_a_fleet_on_a_cluster(fleet, cluster, tmp_path):
    words = "fit", *fleet, "--quick", "--json", "--set", "held_steps=2000", "-o"
    done = psm(*words, tmp_path / "a.psm")
    assert "Reading" in done.stderr and "Summing" in done.stderr
    error = json.loads(done.stdout)["error"]
    assert error["model"] < error["linear"]
    psm(*words, tmp_path / "b.psm", "--scheduler", cluster.scheduler_address)
    assert_same(*(psm_ros.load(tmp_path / name) for name in ("a.psm", "b.psm")))
    assert {path.name for path in tmp_path.iterdir()} == {"a.psm", "b.psm"}


def test_every_unreadable_bag_is_named_before_the_work(fleet, tmp_path):
    (tmp_path / "junk.mcap").write_bytes(b"not a bag" * 9)
    words = "--set", "held_steps=2000", "-o", tmp_path / "m.psm"
    done = psm("fit", *fleet, tmp_path / "junk.mcap", tmp_path / "absent", *words, status=2)
    assert "2 of the 10 bags" in done.stderr and "Reading" not in done.stderr
    assert "junk.mcap" in done.stderr and "absent" in done.stderr


def test_a_fleet_with_a_camera(tmp_path):
    bag = bags.write(tmp_path / "bag", images.with_cameras(bags.rover(2500)))
    words = "--quick", "--json", "--set", "held_steps=1000", "-o", tmp_path / "m.psm"
    found = json.loads(psm("fit", bag, *words).stdout)["channels"]
    assert all(error["model"] < error["hold"] for error in found.values())
