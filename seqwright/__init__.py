"""From a labelled file to a Keras model, a SavedModel that takes raw input, and a report.

>>> run = seqwright.train("ner", data="sample")
>>> run.predict(["Ada Okafor flew to Lisbon."])
"""

from seqwright.shared.errors import UserError
from seqwright.shared.runtime import without_collection

with without_collection():
    from seqwright.api.checking import check
    from seqwright.api.converting import load
    from seqwright.api.debiasing import debias
    from seqwright.api.evaluation import Scores, evaluate
    from seqwright.api.exporting import export
    from seqwright.api.run import Run
    from seqwright.api.training import train

__all__ = ["Run", "Scores", "UserError", "check", "debias", "evaluate", "export", "load", "train"]
