import json

import pytest

import seqwright
from seqwright.shared.training.cluster import Cluster

HOSTS = {"chief": ["a:1"], "worker": ["b:1", "c:1"]}


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ({}, Cluster(1, 0)),
        ({"cluster": HOSTS, "task": {"type": "chief", "index": 0}}, Cluster(3, 0)),
        ({"cluster": HOSTS, "task": {"type": "worker", "index": 1}}, Cluster(3, 2)),
        ({"cluster": {"worker": HOSTS["worker"]}, "task": {"index": 0}}, Cluster(2, 0)),
    ],
)
def test_the_chief_comes_first(stated, expected, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", json.dumps(stated))
    assert Cluster.of_environment() == expected


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ("{", "Invalid JSON"),
        (json.dumps({"cluster": {"ps": ["a:1"]}}), "cluster ps"),
        (json.dumps({"cluster": HOSTS, "task": {"index": 2}}), "none of those"),
        (json.dumps({"cluster": HOSTS, "task": {"index": 0}}), "one --out"),
    ],
)
def test_a_mistake_is_reported_before_any_host_is_contacted(stated, message, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", stated)
    with pytest.raises(seqwright.UserError, match=message):
        seqwright.train("lm", "sample")
