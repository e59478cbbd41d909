"""Input past a limit is refused by a process whose memory and processor time are capped."""

import gzip
import struct
import subprocess
import sys
import zipfile

import pyarrow.parquet
import pytest

from seqwright.shared.data.files import MAX_LINE

CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from seqwright.cli import main
main()
"""


def long_line(path):
    path.write_bytes(b"text,label\n" + b"a" * (MAX_LINE + 1))


def many_labels(path):
    path.write_text("text,label\n" + "".join(f"text {n},{n // 3}\n" for n in range(9000)))


def nested(levels):
    return lambda path: path.write_text('{"text": ' + "[" * levels + "]" * levels + "}")


def gzip_bomb(path):
    path.write_bytes(gzip.compress(b"text,label\n") + gzip.compress(b"a,b\n" * 10**7) * 100)


def slow_gzip_bomb(path):
    """Its start packs no better than the limit allows."""
    start = b"".join(b"%d,b\n" % (n * 7919 % 10**6) for n in range(40_000))
    path.write_bytes(gzip.compress(b"text,label\n" + start + b"a,b\n" * 3 * 10**7))


def parquet_bomb(path):
    texts = pyarrow.DictionaryArray.from_arrays([0] * 10**5, ["a" * 10**4])
    pyarrow.parquet.write_table(pyarrow.table({"text": texts}), path, store_schema=False)


def workbook_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 10**8)


def long_recording(path):
    """25 hours at one sample a second, which would be 6 GB at the model's rate."""
    size = 25 * 3600
    header = struct.pack("<4sI8sIHHIIHH", b"RIFF", size + 36, b"WAVEfmt ", 16, 1, 1, 1, 1, 1, 8)
    path.write_bytes(header + b"data" + struct.pack("<I", size) + b"\x80" * size)
    path.with_suffix(".txt").write_text("hello")


@pytest.mark.parametrize(
    ("task", "name", "make", "message"),
    [
        ("sentiment", "a.csv", long_line, "limit of 100,000,000 characters"),
        ("sentiment", "a.csv", many_labels, "at most 2,000"),
        ("ner", "a.jsonl", nested(101), "limit of 100 levels"),
        ("sentiment", "a.json", nested(10**6), "limit of 100 levels"),
        ("sentiment", "a.csv.gz", gzip_bomb, "200 times its size"),
        ("sentiment", "a.csv.gz", slow_gzip_bomb, "200 times its size"),
        ("sentiment", "a.parquet", parquet_bomb, "200 times its size"),
        ("sentiment", "a.xlsx", workbook_bomb, "200 times its size"),
        ("speech", "a.wav", long_recording, "limit of 24 hours"),
    ],
)
def test_input_past_a_limit_is_refused(task, name, make, message, tmp_path):
    make(tmp_path / name)
    command = [sys.executable, "-c", CAPPED, "check", task, "--data", tmp_path / name]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, "")
    assert message in result.stdout
