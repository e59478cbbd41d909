"""The typed settings of a run. Each task extends these sections and fills them from a recipe."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)

TABLE_FORMATS = ("csv", "tsv", "xlsx", "json", "jsonl", "parquet")


def _one_character(name: str) -> str:
    character = {"tab": "\t", "\\t": "\t", "space": " "}.get(name, name)
    if len(character) != 1 or character in '"\r\n':
        raise ValueError("give one character other than a quote, or tab or space")
    return character


Share = Annotated[float, Field(ge=0, lt=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Names = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda v: v if isinstance(v, list | tuple) else () if v is None else (v,)),
]
"""The values of an option that may be repeated."""
Delimiter = Annotated[str, AfterValidator(_one_character)]
YesOrNo = Annotated[
    Literal["yes", "no"],
    BeforeValidator(lambda v: {"true": "yes", "false": "no"}.get(str(v).lower(), v)),
]


class ConfigSection(BaseModel):
    """A table of a recipe. The line under each field is its text in `train TASK --help`."""

    model_config = ConfigDict(
        frozen=True,
        defer_build=True,  # so that a command builds only its own task's
        extra="forbid",
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )


class DataConfig(ConfigSection):
    """How to read the files. Each field is also an option of its own, such as `--encoding`."""

    of_the_files: ClassVar[tuple[str, ...]] = ("encoding", "format", "delimiter", "header", "sheet")
    """The fields that say nothing about any files but those that a run was trained on."""
    formats: ClassVar[tuple[str, ...]] = ()
    """What `format` can be, beside the formats of tables."""

    encoding: str = "utf-8"
    """Encoding of the text files that have no byte order mark, such as cp1252."""
    format: str | None = None
    """The files' format, where their names and content do not tell it."""
    delimiter: Delimiter | None = None
    """The character between a table's cells, such as ; or tab."""
    header: YesOrNo | None = None
    """Whether a table starts with the names of its columns: yes or no."""
    sheet: Names = ()
    """Name or number of a workbook's sheet. May be repeated."""
    group_column: str | None = None
    """Column or JSON field whose rows must stay in one split, such as an author."""

    @field_validator("format")
    @classmethod
    def _is_a_format(cls, name: str | None) -> str | None:
        if name is not None and name.lower() not in (known := TABLE_FORMATS + cls.formats):
            raise ValueError(f"it can be {', '.join(known)}")
        return name and name.lower()


class TableConfig(DataConfig):
    text_column: Names = ()
    """Name or number of the column that holds the text. Several are joined."""
    label_column: Names = ()
    """Name or number of the column that holds the right answer. May be repeated."""


def require_whole_heads(units: int, heads: int) -> None:
    if units % (2 * heads):
        raise ValueError(f"units ({units}) must be a multiple of 2 × heads ({heads})")


class EncoderConfig(ConfigSection):
    encoder: Literal["rnn", "gru", "lstm", "transformer"] = "lstm"
    """The kind of sequence encoder."""
    units: PositiveInt = 128
    """Width of the encoder; for a recurrent one, per direction."""
    layers: PositiveInt = 1
    """Stacked layers, joined by residuals and layer norm."""
    bidirectional: bool = True
    """Whether a position also sees what follows it."""
    dropout: Share = 0.1
    """Share of activations dropped in training."""
    recurrent_dropout: Share = 0.0
    """Share of the recurrent weights dropped at each training step."""
    recurrent_gain: Positive = 1.0
    """Scale of the orthogonal matrix that the recurrent weights start from."""
    heads: PositiveInt = 4
    """Attention heads of a transformer."""
    window: PositiveInt = 256
    """How many positions a transformer layer attends to."""

    @model_validator(mode="after")
    def _heads_divide_units(self) -> Self:
        if self.encoder == "transformer":
            require_whole_heads(self.units, self.heads)
        return self


class TrainingConfig(ConfigSection):
    epochs: Positive = 10
    """Passes over the training data, held between min_steps and max_steps."""
    min_steps: NonNegativeInt = 0
    """Small data is passed over more often, to reach this many steps."""
    max_steps: NonNegativeInt = 100_000
    """Upper limit on the number of steps. With 0, --from only converts."""
    max_minutes: NonNegative = 0
    """Upper limit on the command's time, turned into a step count; 0 for none."""
    batch_tokens: PositiveInt = 1024
    """Tokens in a batch over all devices, padding included."""
    shapes: PositiveInt = 4
    """Length buckets. More waste less on padding, but XLA compiles each."""
    accumulate: PositiveInt = 1
    """Batches whose gradients are summed into one step."""
    optimizer: Literal["sgd", "adagrad", "rmsprop", "adam", "adamw", "nadam"] = "adamw"
    """The Keras optimizer; sgd has momentum 0.9."""
    learning_rate: Positive = 0.003
    """The rate at its peak."""
    head_learning_rate: NonNegative = 0
    """Peak learning rate of the head on a pretrained network; 0 for the same as the rest."""
    warmup: Share = 0.03
    """Share of the steps over which the rate climbs to its peak."""
    decay: Literal["linear", "cosine", "inverse_sqrt", "constant"] = "linear"
    """How the rate falls after the warm-up."""
    weight_decay: NonNegative = 0.0
    """Decoupled decay of the weight matrices."""
    clip_norm: NonNegative = 1.0
    """Largest global norm of the gradient; 0 for no clipping."""
    averaging: Share = 0.0
    """Decay of the moving average of the weights that is scored and kept; 0 for none."""
    precision: Literal["float32", "mixed_bfloat16", "mixed_float16"] = "float32"
    """Arithmetic in training. The export is always float32."""
    xla: Literal["auto", "on", "off"] = "auto"
    """Compile the training step. auto does so on a CPU, if the run is long enough to repay it."""
    checks: PositiveInt = 8
    """How often the development split is scored and a checkpoint written."""
    patience: NonNegativeInt = 0
    """Early stopping: end after this many evaluations without a gain; 0 for never."""
    dev_examples: PositiveInt = 4000
    """The most that a check scores."""
    frozen_layers: NonNegativeInt = 0
    """Lower layers of a pretrained model that stay as they are, like its embeddings."""
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """Seed of the first weights, the order of the data and dropout."""


class LabelTraining(TrainingConfig):
    """Of a task with classes, which replays the data of a run that it starts from."""

    new_head: bool = False
    """With --from: drop the model's labels and its data, and learn only those given now."""


class Config(ConfigSection):
    data: DataConfig = DataConfig()
    model: ConfigSection = ConfigSection()
    training: TrainingConfig = TrainingConfig()
    decoding: ConfigSection = ConfigSection()
    """The only section that can change once a model is trained."""
