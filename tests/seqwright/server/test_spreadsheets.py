import base64
import io
import json

import openpyxl

CSV = "id,remark,note\n1,A lovely kettle,=1+1\n2,It broke at once,\n3,too,many,cells\n"


def send(client, step, name, content, **query):
    route = f"/models/sentiment/table/{step}"
    return client.post(route, params={"name": name, **query}, content=content)


def events(response):
    return [json.loads(line) for line in response.text.splitlines()]


def test_the_download_is_what_predict_writes(serve, trained, cli, write, tmp_path, capfd):
    client, output = serve("sentiment"), tmp_path / "scored.csv"
    listed = send(client, "columns", "my.csv", CSV).json()
    assert [(x["name"], x["first"]) for x in listed[:2]] == [
        ("id", "1"),
        ("remark", "A lovely kettle"),
    ]
    capfd.readouterr()
    first, *_, last = events(send(client, "score", "../my.csv", CSV, column="remark"))
    assert capfd.readouterr().err == ""
    options = ["--input", write("my.csv", CSV), "--text-column", "remark", "--output", output]
    cli("predict", trained("sentiment").path, *options)
    assert base64.b64decode(last["file"]) == output.read_bytes()
    assert (first, last["name"]) == ({"done": 0, "total": 3}, "my scored.csv")
    assert "row 4" in last["notes"][0]


def test_a_workbook_comes_back_as_one(serve):
    book = openpyxl.Workbook()
    for row in [["id", "text"], *([n, f"lovely {n}"] for n in range(100))]:
        book.active.append(row)
    book.save(file := io.BytesIO())
    client = serve("sentiment")
    listed = send(client, "columns", "a.XLSX", file.getvalue()).json()
    assert [each["chosen"] for each in listed] == [False, True]
    steps = events(send(client, "score", "a.XLSX", file.getvalue(), column="text"))
    assert [step["done"] for step in steps] == [0, 64, 100]
    sheet = openpyxl.load_workbook(io.BytesIO(base64.b64decode(steps[-1]["file"]))).active
    assert (sheet["C1"].value, sheet["A101"].value) == ("predicted_label", 99)


def test_what_cannot_be_read_is_told_without_the_servers_paths(serve):
    client = serve("sentiment", "speech", max_rows=2)
    assert "limit is 2" in events(send(client, "score", "a.csv", CSV, column="remark"))[-1]["error"]
    latin = f"{CSV}4,fine,Café\n".encode("cp1252")
    for name, content in [("a.xlsx", "no zip"), ("a.csv", ""), ("a.pdf", CSV), ("a.csv", latin)]:
        response = send(client, "columns", name, content)
        assert response.status_code == 422 and "/" not in response.json()["error"]
    route = "/models/speech/table/columns?name=a.csv"
    assert client.post(route, content="audio\n/etc/hostname\n").status_code == 404
