"""What only a GPU does: tensors as input, streaming, skipped work, and compiling."""

import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse
import torch
from numpy.testing import assert_allclose, assert_array_equal
from oracle import assert_exact, blobs, same_groups, squared_distances

import kentroid
from kentroid import KMeans
from kentroid.algorithms import merging
from kentroid.backends import validation
from kentroid.backends.gpu import transfer
from kentroid.backends.gpu.array import DeviceArray
from kentroid.backends.stores import open_store
from kentroid.core.distances import Metric
from kentroid.core.objectives.objective import Objective

INTERPRETED = bool(os.environ.get("TRITON_INTERPRET"))
hardware = pytest.mark.skipif(INTERPRETED, reason="needs a GPU")


@pytest.fixture
def on_gpu(monkeypatch):
    """Make a CUDA tensor, or in the interpreter one that passes for such."""
    if INTERPRETED:
        monkeypatch.setattr(validation, "is_cuda", torch.is_tensor)
    return lambda X, dtype=None: torch.as_tensor(X, dtype=dtype, device=transfer.find_device())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_tensors_get_tensors(on_gpu, dtype):
    """Rows of length 3,000, whose squares overflow half precision."""
    X = on_gpu(blobs(200, 20, 4).T * 200, dtype).T.requires_grad_()
    weights = on_gpu(np.arange(200) % 3)
    model = KMeans(4, init=X[:4], max_iter=3).fit(X, sample_weight=weights)
    squares = squared_distances(X.double().numpy(force=True), model.cluster_centers_)
    assert model.cluster_centers_.dtype == ("f8" if dtype == torch.float64 else "f4")
    assert model.labels_.device == X.device
    assert model.labels_.tolist() == model.predict(X).tolist() == squares.argmin(axis=1).tolist()
    assert model.inertia_ == pytest.approx(squares.min(axis=1) @ (np.arange(200) % 3), rel=1e-9)
    assert model.score(X, sample_weight=weights) == pytest.approx(-model.inertia_)
    assert_allclose(model.transform(X).cpu(), np.sqrt(squares), rtol=1e-6)
    assert model.outliers(X).device == model.score_samples(X).device == X.device
    assert_array_equal(model.set_params(device="cpu").predict(X), squares.argmin(axis=1))


@hardware
def test_cupy_gets_cupy():
    cupy = pytest.importorskip("cupy")
    X = blobs(5000, 20, 9)
    for rows in cupy.asarray(X), cupy.asarray(X[::-1])[::-1]:
        model = KMeans(9, random_state=0).fit(rows)
        assert_array_equal(model.labels_.get(), model.predict(X))
        assert_allclose(model.score_samples(rows).get(), model.score_samples(X))


def test_other_calls_take_tensors_or_say_why_not(on_gpu):
    X = blobs(100, 3, 3, spread=20)
    last = list(kentroid.steps(on_gpu(X), 3, init=X[:3]))[-1]
    assert_array_equal(last.labels, list(kentroid.steps(X, 3, init=X[:3]))[-1].labels)
    centers, rows = kentroid.kmeans_plusplus(on_gpu(X), 3, random_state=0)
    assert_array_equal(centers, X[rows])
    with pytest.raises(ValueError, match="runs on the CPU"):
        kentroid.MiniBatchKMeans(3).fit(on_gpu(X))
    with pytest.raises(ValueError, match="must be a matrix"):
        KMeans(3).fit(on_gpu(X[:, 0]))
    with pytest.raises(ValueError, match="Sparse input runs on the CPU only"):
        KMeans(3, device="cuda").fit(scipy.sparse.csr_array(X))
    X[7, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 7, column 1"):
        KMeans(3).fit(on_gpu(X))


def test_only_a_sample_goes_to_the_host(on_gpu, monkeypatch):
    X, sizes, to_numpy = (
        on_gpu(blobs(6000 if INTERPRETED else 500_000, 3, 4)),
        [],
        torch.Tensor.numpy,
    )
    monkeypatch.setattr(torch.Tensor, "numpy", lambda t: sizes.append(t.numel()) or to_numpy(t))
    KMeans(4, effort="plain", max_iter=2, random_state=0).fit(X)
    assert max(sizes) <= 2048 * 3


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_rows_that_do_not_fit_are_streamed(monkeypatch, metric):
    X, weights = blobs(400, 3, 5, spread=9), np.random.default_rng(0).integers(3, size=400)
    X[333] = 0
    params = {"init": X[[0, 0, 1, 2, 3]], "max_iter": 3, "metric": metric}
    expected = KMeans(5, **params).fit(X, sample_weight=weights)
    monkeypatch.setattr(transfer, "free_bytes", lambda device, wanted: wanted * 9 // 10)
    shards = open_store(X, Metric(), 1, device="cuda").data(Objective()).shards
    assert {type(shard.rows.values) for shard in shards} == {torch.Tensor, np.ndarray}
    model = KMeans(5, device="cuda", **params).fit(X, sample_weight=weights)
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.predict(X), expected.labels_)
    assert_array_equal(model.cluster_sizes_, expected.cluster_sizes_)
    assert_allclose(model.cluster_centers_, expected.cluster_centers_)
    assert model.inertia_ == pytest.approx(expected.inertia_)
    with pytest.raises(ValueError, match="trim needs all rows"):
        model.set_params(trim=0.1).fit(X)
    X[390, 1] = np.inf
    with pytest.raises(ValueError, match="infinity at row 390"):
        model.predict(X)


def test_a_streamed_search(monkeypatch):
    X = blobs(2100, 3, 5, spread=30)
    monkeypatch.setattr(transfer, "free_bytes", lambda device, wanted: wanted * 9 // 10)
    model = KMeans(5, effort="fast", random_state=0, device="cuda").fit(X)
    assert same_groups(model.labels_, KMeans(5, random_state=0).fit(X).labels_)


def test_a_card_older_than_ampere_is_refused(monkeypatch):
    monkeypatch.setattr(transfer, "INTERPRETED", SimpleNamespace(value=False))
    answers = {"is_available": True, "device_count": 1, "current_device": 0}
    answers |= {"get_device_capability": (7, 5), "get_device_name": "Tesla T4"}
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    with pytest.raises(ValueError, match=r"Tesla T4 has compute capability 7\.5"):
        KMeans(2, device="cuda").fit(blobs(20, 2, 2))


def test_uploads_in_stages(monkeypatch):
    monkeypatch.setattr(transfer, "_DIRECT_BYTES", 0)
    monkeypatch.setattr(transfer, "_STAGE_BYTES", 1000)
    X = blobs(333, 7, 2).astype(">f4")[::-1]
    assert_array_equal(transfer.upload(X, transfer.find_device(), 3).cpu(), X)


def test_settled_blocks_measure_no_centre():
    X = np.repeat(blobs(4, 20, 4, spread=50), 512, axis=0) + blobs(2048, 20, 1)
    data = open_store(X[np.random.default_rng(0).permutation(2048)], Metric(), 1, device="cuda")
    data = data.data(Objective())
    centers = data.space.enter(np.concatenate([X[::512], 1000 + X[:66]]))
    for _ in range(4):
        centers = data.assign(centers).means
    assert data.shards[0]._assigner._bounds.counts.tolist() == [1] * 16


def test_partners_are_wards(monkeypatch):
    X, weights = blobs(150, 20, 99), np.random.default_rng(0).random(150)
    data = open_store(X, Metric(), 1, device="cuda").data(Objective())
    centers = data.space.enter(X)
    monkeypatch.setattr(merging, "_HOST_WORK", 0)
    there = DeviceArray(transfer.upload(centers, transfer.find_device()))
    partners, costs = merging.best_partners(data, there, weights)
    assert_allclose(costs, merging.best_partners(data, centers, weights)[1], rtol=5e-3)
    own = ((centers - centers[partners]) ** 2).sum(axis=1) / (1 / weights + 1 / weights[partners])
    assert_allclose(costs, own, rtol=5e-3)


@hardware
@pytest.mark.parametrize("effort", ["plain", "balanced"])
def test_many_centres_find_their_groups(effort):
    X = blobs(60_000, 20, 300, spread=10)
    model = KMeans(300, effort=effort, random_state=0, device="cuda").fit(X)
    assert_exact(model, X)
    assert model.inertia_ < (1.5 if effort == "plain" else 1.01) * X.size


@hardware
def test_more_than_two_billion_values_and_32768_centres():
    if torch.cuda.mem_get_info()[0] < 30e9:
        pytest.skip("needs 30 GB on the GPU")
    torch.manual_seed(0)
    for n, d, k in (17_000_000, 128, 130), (200_000, 20, 33_000):
        X = torch.randn(n, d, device="cuda", dtype=torch.float16)
        model = KMeans(k, init=X[:k], max_iter=4).fit(X)
        gaps = torch.cdist(X[-3000:].double(), torch.tensor(model.cluster_centers_).cuda().double())
        assert torch.equal(model.labels_[-3000:].long(), gaps.argmin(1))


def test_every_kernel_compiles(python, tmp_path):
    script = Path(__file__).with_name("compile_kernels.py")
    source = [path.read_text() for path in Path(transfer.__file__).parent.glob("kernels/*.py")]
    python(script, tmp_path / "launches", TRITON_INTERPRET="1")
    for capability in 80, 90:
        done = python(script, tmp_path / "launches", capability, TRITON_INTERPRET="0")
        compiled = {line.split()[0] for line in done.stdout.splitlines()}
        assert len(compiled) == sum(text.count("\n@kernel\n") for text in source)
