from raydib.search.hardware import Node, profile, seats, vacant
from raydib.space.file import Space

NODES = [Node(4, 2, "H100"), Node(4)]
BOTH = ["dib", "logitboost"]


def seated(nodes=NODES, **sections):
    return seats(Space.load({"methods": {"dib": {}, "logitboost": {}}, **sections}), nodes)


def test_networks_take_the_gpus_and_trees_the_cores():
    assert profile(seated()) == "dib, adaboost, single: H100, 1 thread; logitboost: CPU, 1 thread"
    assert profile(seated([Node(4)], resources={"cpu": 2})) == "CPU, 2 threads"


def test_a_shared_gpu_is_marked():
    assert "dib: H100 shared (0.5), 1 thread" in profile(seated(resources={"dib": {"gpu": 0.5}}))


def test_a_mixed_cluster_is_pinned_or_searched_on_flops():
    mixed = [*NODES, Node(4, 1, "T4")]
    assert seated(mixed, resources={"accelerator": "T4"})["dib"].room(mixed) == 1
    assert seated(mixed, search={"cost": "train_flops"})["dib"].label == "H100 or T4, 1 thread"


def test_trees_leave_cores_for_idle_gpus():
    assert vacant(seated(), {"logitboost": 5}, NODES, BOTH) == BOTH
    assert vacant(seated(), {"logitboost": 6}, NODES, BOTH) == ["dib"]
    assert vacant(seated(), {"logitboost": 6}, NODES, ["logitboost"]) == ["logitboost"]
    assert vacant(seated(), {"logitboost": 6, "dib": 2}, NODES, BOTH) == []


def test_an_empty_cluster_is_asked_for_one_trial():
    assert vacant(seated(), {}, [], BOTH) == BOTH
    assert vacant(seated(), {"dib": 1}, [], BOTH) == []
