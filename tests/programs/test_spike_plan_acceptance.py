# SPDX-License-Identifier: BSD-3-Clause
"""crux-spike plan: the published networks' figures, the fullest rank, the fewest ranks, and what --build measures."""

from pathlib import Path

import numpy as np
import pytest
from program_support import FULL, full_only, listing, sets
from spike_support import DATA, needs_data, refused, run, simulate, summary, write_model

BALANCED = """\
t_sim: 0
populations:
  E: {model: iaf_psc_alpha, size: 9000, params: {V_m: {distribution: normal, mean: -65, std: 7}}}
  I: {model: iaf_psc_alpha, size: 2250}
connections:
  - {source: E, target: [E, I], rule: fixed_indegree, indegree: 9000, allow_autapses: false, weight: 45, delay: 1.5}
  - {source: I, target: [E, I], rule: fixed_indegree, indegree: 2250, allow_autapses: false, weight: -228, delay: 1.5}
"""
MIXED = """\
t_sim: 0
args: {n: 1}
populations:
  A: {model: iaf_psc_exp, size: 1501*n, area: front, params: {I_e: {distribution: uniform, min: 0, max: 300}}}
  B: {model: aeif_cond_exp, size: 703*n, area: back}
  C: {model: parrot_neuron, size: 59*n, area: front}
connections:
  - {source: A, target: [A, B], rule: fixed_indegree, indegree: 30, delay: {distribution: uniform, min: 0.4, max: 3}}
  - {source: B, target: A, rule: pairwise_bernoulli, p: 0.02/n, weight: {distribution: normal, mean: -4, std: 1}}
  - {source: C, target: "A[500*n:600*n]", rule: fixed_total_number, N: 20000*n}
  - {source: "A[0:400]", target: C, rule: fixed_outdegree, outdegree: 2}
"""


def plan(*arguments, model="model.yaml"):
    return summary("plan", model, *arguments)


@needs_data
def test_the_microcircuit():
    full = plan("--workers", 2, model=DATA / "microcircuit.yaml")
    assert (full["neurons"], full["synapses"], full["window_steps"]) == (77_169, 298_880_968, 1)
    small = plan(*sets("scaling={N: 0.2, K: 0.2}"), model=DATA / "microcircuit_poisson.yaml")
    assert (small["neurons"], small["synapses"], small["window_steps"]) == (15_435, 11_955_239, 100)
    assert small["populations"]["L23E"] == {"first": 1, "last": 4137, "I_e": pytest.approx(23.473, abs=5e-4)}
    assert small["populations"]["L6I"]["I_e"] == pytest.approx(124.264, abs=5e-4)


@needs_data
def test_the_multi_area_model():
    model = DATA / "mam" / "ground_state.yaml"
    full = plan("--ranks", 8, model=model)
    assert (len(full["populations"]), full["neurons"], full["synapses"]) == (254, 4_129_924, 24_126_516_728)
    assert all(24e9 < level["device_bytes"] + level["host_bytes"] < 27e9 for level in full["levels"])
    small = plan(*sets("scaling={N: 0.01, K: 0.02}"), model=model)
    assert (small["neurons"], small["synapses"]) == (41_292, 4_825_188)


def test_the_largest_balanced_networks():
    write_model(BALANCED)
    large = plan("--ranks", 1024, *sets("scaling.N=20480"))
    assert (large["neurons"], large["synapses"], large["window_steps"]) == (230_400_000, 2_592_000_000_000, 15)
    assert (large["local"]["neurons"], large["local"]["synapses"]) == (225_000, 2_531_250_000)
    assert all(4 * 2_531_250_000 < level["device_bytes"] < 16e9 for level in large["levels"])
    assert large["levels"][2]["images"] == 230_400_000 - 225_000
    larger = plan("--ranks", 16 * 1024, *sets(f"scaling.N={16 * 20480}"))
    assert larger["local"]["synapses"] == 2_531_250_000
    assert larger["levels"][2]["device_bytes"] < 64e9


@pytest.mark.parametrize("placement", ["split", "areas", "{front: [0, 1, 4], back: [1, 2]}"])
def test_the_ranks_add_up_and_the_default_is_the_fullest(placement):
    write_model(MIXED)
    options = ["--ranks", 5, *sets(f"parallel.placement={placement}")]
    whole = plan(*options)
    shares = [plan(*options, "--rank", rank)["local"] for rank in range(5)]
    assert whole["synapses"] == pytest.approx(30 * 2204 + 0.02 * 703 * 1501 + 20_000 + 800)
    assert sum(share["synapses"] for share in shares) == pytest.approx(whole["synapses"])
    assert sum(share["neurons"] for share in shares) == whole["neurons"] == 2263
    assert whole["local"] == max(shares, key=lambda share: share["synapses"])


def test_a_narrow_slice_is_found_among_a_million_ranks():
    write_model(BALANCED)
    heavy = "{source: I, target: 'E[777777777:777777779]', rule: fixed_indegree, indegree: 5000000}"
    found = plan("--ranks", 2**20, *sets("scaling.N=1e6", f"connections.2={heavy}"))
    assert found["local"]["rank"] == 777_777_777 * 2**20 // 9_000_000_000


@pytest.mark.parametrize("name", ["list.npy", "bare.txt", "named.csv"])
def test_listed_synapses_are_counted_where_they_end(name):
    targets = np.random.default_rng(1).binomial(59, 0.4, 1000) + 1
    rows = np.stack([61 - targets, targets, np.ones(1000), np.ones(1000)], axis=1)
    np.save("list", np.asfortranarray(rows))
    np.savetxt("bare.txt", rows)
    np.savetxt("named.csv", rows[:, ::-1], "%d", ";", header="Delay;Weight;Target;Source", comments="")
    populations = {"A": {"model": "parrot_neuron", "size": 60}}
    write_model({"populations": populations, "connections": [{"rule": "from_list", "file": name}]})
    local = plan("--ranks", 6)["local"]
    assert (local["rank"], local["synapses"]) == (2, np.sum((targets - 1) // 10 == 2))


@full_only
@pytest.mark.parametrize(("weights", "limit"), [(1, 5), (50, 9)])
def test_a_table_of_synapses_takes_no_more_memory_than_they_do(weights, limit):
    rows = np.random.default_rng(2).integers(1, [1001, 1001, 1 + weights, 9], (50_000, 4))
    text = "".join("{},{},{},{}\n".format(*row) for row in rows.tolist())
    populations = {"A": {"model": "iaf_psc_exp", "size": 1000}}
    write_model({"populations": populations, "connections": [{"rule": "from_list", "file": "list.csv"}]})

    def peak(copies):
        Path("list.csv").write_text("source,target,weight,delay\n" + text * copies)
        found = plan("--build", "--device", "cpu")
        assert found["built"]["synapses"] == copies * len(rows)
        return found["runtime"]["peak_rss_bytes"][0]

    assert peak(110) - peak(10) <= limit * 100 * len(rows)


def test_a_bad_row_far_down_a_table_is_named():
    Path("list.csv").write_text("Title\nsource,target,weight,delay\n" + "1,2,3,4\n\n" * 70_000 + "1,3,3,4\n")
    populations = {"A": {"model": "parrot_neuron", "size": 2}}
    write_model({"populations": populations, "connections": [{"rule": "from_list", "file": "list.csv"}]})
    refused("plan", "model.yaml", says=["list.csv:140003: column 'target' has '3': the target of row 70001"])


@pytest.mark.parametrize(("memory", "size"), [("2G", 2e9), ("1.5 GiB", 1.5 * 2**30)])
def test_min_ranks_is_the_first_number_that_fits(memory, size):
    write_model(BALANCED + "scaling: {N: 1000}\n")
    for level, entry in enumerate(plan("--memory", memory)["levels"]):
        need = [plan("--ranks", entry["min_ranks"] - fewer)["levels"][level]["device_bytes"] for fewer in (0, 1)]
        assert need[0] <= size < need[1]


def test_min_ranks_heeds_a_rank_that_has_few_synapses_but_many_rows():
    sizes = {"dense": 1000, "sparse": 1000, "many": 10**7}
    write_model(
        {
            "populations": {name: {"model": "parrot_neuron", "size": size} for name, size in sizes.items()},
            "connections": [
                {"source": "dense", "target": "dense", "rule": "fixed_indegree", "indegree": 5000},
                {"source": "many", "target": "sparse", "rule": "fixed_indegree", "indegree": 10},
            ],
            "parallel": {"placement": {"dense": 0, "sparse": 1, "many": list(range(2, 200))}},
        }
    )
    levels = plan("--ranks", 200, "--memory", "30M")["levels"]
    assert [level["min_ranks"] for level in levels] == [200, 200, None, None]


def test_min_ranks_is_null_where_no_number_would_do():
    write_model(BALANCED + "scaling: {N: 1e5}\n")
    levels = plan("--memory", "1G")["levels"]
    assert [level["min_ranks"] is None for level in levels] == [False, False, True, True]  # Rows of 1.1e9 sources.


@pytest.mark.parametrize(("workers", "n"), [(3, 1), (64, 10), (1024, 1000)])
def test_tiles_that_are_estimated_together_come_to_the_same(workers, n):
    """Connections without synapses take nothing, but so many that the tiles are not laid out one by one."""
    levels = []
    for empty in (0, 8200 // workers):
        write_model(MIXED + "  - {source: C, target: C, rule: fixed_total_number, N: 0}\n" * empty)
        levels += [plan("--workers", workers, *sets(f"args.n={n}"))["levels"]]
    for apart, together in zip(*levels, strict=True):
        assert together == pytest.approx(apart, rel=0.02)


def test_the_text_has_the_figures_and_nothing_is_written():
    write_model(BALANCED)
    text = run("plan", "model.yaml", "--ranks", 3, "--memory", "100M").stdout
    for part in ("11,250 neurons and 126,562,500 synapses", "Rank 0 of 3, the fullest", "42,187,500", "100 MB"):
        assert part in text
    assert listing(".") == {"model.yaml"}


SHAPES = [
    (1, 1, 1),
    (3, 2, 1),
    (1000, 1, 1000),
]  # Ranks, workers and size; the last has far more sources than synapses.


@pytest.mark.parametrize(
    ("level", "shape"),
    [(level, shape) for level in range(4) for k, shape in enumerate(SHAPES) if FULL or k != level % 2],
)
def test_the_estimate_is_within_a_tenth_of_what_is_built(level, shape):
    write_model(MIXED)
    ranks, workers, n = shape
    options = sets(f"parallel.memory_level={level}", f"args.n={n}")
    found = plan("--ranks", ranks, "--workers", workers, "--build", "--device", "cpu", *options)
    built, estimate = found["built"], found["levels"][level]
    assert built["bytes"] == pytest.approx(estimate["host_bytes"] + estimate["device_bytes"], rel=0.1)
    assert built["images"] == pytest.approx(estimate["images"], rel=0.05)
    assert built["synapses"] == pytest.approx(found["local"]["synapses"], rel=0.02)


def test_the_shares_make_up_the_synapses_of_a_run():
    write_model(MIXED)
    simulate("--dump-synapses", "--seed", 5)
    shares = []
    for rank in range(3):
        found = plan("--ranks", 3, "--rank", rank, "--seed", 5, "--build", "--dump-synapses", "-o", rank)
        shares.append(np.load(f"{rank}/synapses.npy"))
        assert len(shares[-1]) == found["built"]["synapses"]
    rows = np.concatenate(shares)
    assert np.array_equal(rows[np.lexsort(rows.T[::-1])], np.load("out/synapses.npy"))


def test_a_share_that_cannot_fit_is_refused_with_its_figure():
    write_model(BALANCED + "scaling: {N: 2e4}\n")
    need = plan()["levels"][2]["device_bytes"]
    message = run("plan", "model.yaml", "--build", "--device", "cpu", status=2).stderr
    assert "does not fit" in message
    assert f"needs {need / 1e12:.2g} TB" in message
