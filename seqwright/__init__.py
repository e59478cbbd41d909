"""From a labelled file to a Keras model, a SavedModel that takes raw input, and a report.

>>> run = seqwright.train("ner", data="sample")
>>> run.predict(["Ada Okafor flew to Lisbon."])
"""

from seqwright.shared.backend import gc_paused
from seqwright.shared.errors import UserError

with gc_paused():
    from seqwright.api.align import align
    from seqwright.api.audit import audit
    from seqwright.api.check import check
    from seqwright.api.debias import debias
    from seqwright.api.distill import distill
    from seqwright.api.evaluate import evaluate
    from seqwright.api.export import export
    from seqwright.api.load import load
    from seqwright.api.run import Run
    from seqwright.api.train import train
    from seqwright.shared.runs.evaluation import Scores

__all__ = [
    "Run",
    "Scores",
    "UserError",
    "align",
    "audit",
    "check",
    "debias",
    "distill",
    "evaluate",
    "export",
    "load",
    "train",
]
