"""Predicting for the lines of a file or the rows of a table, and writing the answers."""

import dataclasses
import itertools
import json
import operator
import select
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seqwright.api.run import Run
from seqwright.shared.atomic import replacing, write_file
from seqwright.shared.config import Config
from seqwright.shared.console import say
from seqwright.shared.contract import Answer, AnyTask, Refusal
from seqwright.shared.data.files import JSON_SUFFIXES, STDIN, read_lines, suffix
from seqwright.shared.data.rows import Row
from seqwright.shared.data.table_writing import WRITABLE_SUFFIXES, Extended, write_table
from seqwright.shared.data.tables import TABLE_SUFFIXES, Table, plain_name
from seqwright.shared.errors import Origin, UserError


@dataclass(frozen=True)
class Inputs:
    """Rows, each with an input. Plain texts are rows of one cell, without a table."""

    rows: Iterable[Row]
    input_of: Callable[[Row], str] = operator.itemgetter(0)
    table: Table | None = None
    path: Path | None = None

    def is_waiting(self) -> bool:
        """Whether the rows come down a pipe or from a terminal, and there is a pause."""
        is_live = self.path == STDIN and not sys.stdin.buffer.seekable()
        return is_live and not select.select([sys.stdin], [], [], 0)[0]

    @classmethod
    def of_texts(cls, texts: Iterable[str]) -> "Inputs":
        return cls([Row([text], Origin("")) for text in texts])

    @classmethod
    def of_file(
        cls, task: AnyTask, path: Path, config: Config, text_column: str | None
    ) -> "Inputs":
        encoding = config.data.encoding
        if suffix(path) not in TABLE_SUFFIXES and not text_column:
            if task.input_name == "file" and suffix(path) not in ("", ".txt", ".lst"):
                return cls.of_texts([str(path)])  # not a list of files, but one of them
            lines = read_lines(path, encoding)
            return cls((Row([line], origin) for origin, line in lines), path=path)
        trained_on = getattr(config.data, "text_column", None)
        usual = [plain_name(trained_on)] if trained_on and task.input_name == "text" else []
        usual += task.input_columns
        table = Table(path, encoding, [text_column], usual)
        column = table.find("--text-column", text_column, usual)
        if column is None and table.width > 1:
            cause = f"It is not clear which column holds the {task.input_name}."
            raise table.ask_for("--text-column or, if each line is one input, save as .txt", cause)
        say(table.use(**{task.input_name: column or 0}))
        return cls(table, task.inputs_in(table, column or 0), table, path)


def answer_rows(run: Run, inputs: Inputs, config: Config) -> Iterator[tuple[Row, Answer]]:
    rows, ahead = itertools.tee(inputs.rows)
    answers = run.answers(map(inputs.input_of, ahead), config, inputs.is_waiting)
    for row, answer in zip(rows, answers, strict=True):
        error = inputs.table.overflow(row) if inputs.table else None
        yield row, Refusal(answer.text, error.cause) if error else answer


def answer_lines(run: Run, inputs: Inputs, config: Config, as_json: bool) -> Iterator[str]:
    for row, answer in answer_rows(run, inputs, config):
        yield _json_line(run.record(answer), row, inputs.table) if as_json else str(answer)


def _json_line(fields: dict[str, Any], row: Row, table: Table | None) -> str:
    if table:
        fields["row"] = {table.name(column): cell for column, cell in enumerate(row.cells)}
    line = json.dumps(fields, ensure_ascii=False)
    # JSON allows these raw, but many readers of lines would break at them.
    return line.translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)})


def write_answers(run: Run, inputs: Inputs, config: Config, output: Path, as_json: bool) -> None:
    """Write a table, JSON Lines, one of the task's documents or plain lines, by the suffix."""
    read = [inputs.path] if inputs.path else []
    if run.task.input_name == "file":
        inputs = dataclasses.replace(inputs, rows=list(inputs.rows))
        read += [Path(inputs.input_of(row)) for row in inputs.rows]
    if output.exists() and any(path.exists() and output.samefile(path) for path in read):
        raise UserError("The output would replace the input.", "Choose another --output.", output)
    if write := run.task.documents.get(output.suffix.lower()):
        write_file(output, write(_only_answer(run, inputs, config, output)))
        return
    if output.suffix.lower() in {".gz", ".xls", ".xlsm", ".ods"}:
        remedy = "Choose .csv, .tsv, .xlsx, .jsonl or .txt."
        raise UserError("This format cannot be written.", remedy, output)
    with replacing(output) as draft:
        if suffix(output) in WRITABLE_SUFFIXES:
            write_table(draft, _extended_rows(run, inputs, config), inputs.table)
            return
        lines = answer_lines(run, inputs, config, as_json or suffix(output) in JSON_SUFFIXES)
        with draft.open("w", encoding="utf-8") as file:
            if suffix(output) == ".json":
                file.write("[" + ",\n".join(lines) + "]\n")
            else:
                file.writelines(line + "\n" for line in lines)


def _only_answer(run: Run, inputs: Inputs, config: Config, output: Path) -> Answer:
    given = list(filter(None, map(inputs.input_of, inputs.rows)))
    if len(given) != 1:
        cause = f"Such a file is for one input, and there are {len(given):,}."
        raise UserError(cause, "Run predict for each, or write .jsonl.", output)
    answer = next(run.answers(given, config))
    if isinstance(answer, Refusal):
        raise UserError(f"{answer.text} was refused: {answer.error}.", "Nothing was written.")
    return answer


def _extended_rows(run: Run, inputs: Inputs, config: Config) -> Iterator[Extended]:
    names = [*next(run.answers([""], config)).columns(), "error"]
    table = inputs.table
    header = table.header if table else Row([run.task.input_name], Origin(""))
    yield from (Extended(row.cells, []) for row in (table.above if table else []))
    if header:
        prefix = "predicted_"
        while any(prefix + name in header.cells for name in names):  # the file was scored before
            prefix += "new_"
        yield Extended(header.cells, [prefix + name for name in names], header.origin.line)
    for row, answer in answer_rows(run, inputs, config):
        cells = answer.columns() if row.width or not table else {}
        yield Extended(row.cells, [cells.get(name) for name in names], row.origin.line)
