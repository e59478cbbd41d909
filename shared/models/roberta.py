"""RoBERTa (Liu et al. 2019), and XLM-R (Conneau et al. 2020), which has another tokenizer."""

from typing import ClassVar

from seqwright.shared.models.bert import Bert, BertConfig, Pooler


class RobertaConfig(BertConfig):
    pad_token_id: int = 1

    @property
    def first_position(self) -> int:
        return self.pad_token_id + 1


class Roberta(Bert):
    config_type: ClassVar[type[BertConfig]] = RobertaConfig
    prefix = "roberta."

    def sequence_head(self) -> Pooler:
        return Pooler(self.units, "tanh", "classifier.dense", "classifier.out_proj")
