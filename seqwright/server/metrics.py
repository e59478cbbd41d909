"""What `/metrics` shows. No label holds anything that a client chose."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "seqwright_requests",
            "Requests that have ended.",
            ["route", "status"],
            registry=registry,
        )
        self.seconds = Histogram(
            "seqwright_request_seconds", "Time to answer.", ["route"], registry=registry
        )
        self.queue = Gauge("seqwright_queue", "Requests under way.", registry=registry)
        self.inputs = Counter(
            "seqwright_inputs", "Inputs to our route.", ["model", "outcome"], registry=registry
        )
        self.batch_size = Histogram(
            "seqwright_batch_size",
            "Items in a call of the model.",
            ["model"],
            buckets=[1, 2, 4, 8, 16, 32, 64],
            registry=registry,
        )
        self.version = Gauge(
            "seqwright_model_version", "The version being served.", ["model"], registry=registry
        )
