"""What a task provides. The trainer, the exporter, the report and the CLI know nothing else.

A `Task` is composed of parts that import no TensorFlow. Its `Learner` is the part that does.
"""

from seqwright.shared.contract.builder import AutoStart, Builder, PretrainedHead, WordVectorStart
from seqwright.shared.contract.distiller import Distiller, Unlabelled
from seqwright.shared.contract.learner import (
    HeldOutPredictions,
    Learner,
    Loss,
    OnnxGraphs,
    Serving,
    Tensor,
)
from seqwright.shared.contract.predictor import Answer, FilePredictor, Predictor, Refusal
from seqwright.shared.contract.reader import Reader
from seqwright.shared.contract.reviewer import Annotation, Proposal, Reviewer
from seqwright.shared.contract.scorer import Evaluation, Scorer, Suspect
from seqwright.shared.contract.task import AnySpec, AnyTask, ModelSpec, Task

__all__ = [
    "Annotation",
    "Answer",
    "AnySpec",
    "AnyTask",
    "AutoStart",
    "Builder",
    "Distiller",
    "Evaluation",
    "FilePredictor",
    "HeldOutPredictions",
    "Learner",
    "Loss",
    "ModelSpec",
    "OnnxGraphs",
    "Predictor",
    "PretrainedHead",
    "Proposal",
    "Reader",
    "Refusal",
    "Reviewer",
    "Scorer",
    "Serving",
    "Suspect",
    "Task",
    "Tensor",
    "Unlabelled",
    "WordVectorStart",
]
