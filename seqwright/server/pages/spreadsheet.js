// Scoring a spreadsheet. It is sent once to list its columns, and once more to be scored.

import { $, $$, changedSettings, element, onFile, request, showMessage, showProgress } from "./common.js";

export function offerSpreadsheet(base) {
  let file = null;
  let running = new AbortController();

  /** Send the file, in place of any earlier request, and hand the response to `read`. */
  async function send(step, pairs, read) {
    running.abort();
    const { signal } = (running = new AbortController());
    const reading = $$("#reading [name]").map((field) => [field.name, field.value]);
    const query = new URLSearchParams([["name", file.name], ...reading, ...pairs]);
    showMessage($("#table-problem"), "");
    $("#download").hidden = true;
    try {
      await read(await request(`${base}/table/${step}?${query}`, { method: "POST", body: file, signal }));
    } catch (error) {
      if (signal.aborted) return;
      $("#progress").hidden = true;
      showProblem(error.message);
    }
  }

  function listColumns() {
    $("#reading").hidden = false;
    $("#columns").hidden = $("#progress").hidden = true;
    send("columns", [], async (response) => {
      $("#choices").replaceChildren(...(await response.json()).map(choice));
      $("#columns").hidden = false;
    });
  }

  function score(event) {
    event.preventDefault();
    const columns = $$("#choices :checked").map((box) => ["column", box.value]);
    if (!columns.length) return showProblem("Choose the column that holds the text.");
    $("#progress").hidden = false;
    $("#progress progress").removeAttribute("value");
    $("#progress span").textContent = "Reading the file";
    send("score", [...columns, ["settings", JSON.stringify(changedSettings())]], async (response) => {
      for await (const line of jsonLines(response)) {
        if (line.error) throw new Error(line.error);
        showProgress(line.done, line.total, "rows");
        if (line.file) return offerDownload(line);
      }
      throw new Error("The server stopped before the end.");
    });
  }

  onFile($("#table-file"), (chosen) => {
    file = chosen;
    $$("#reading [name]").forEach((field) => (field.value = ""));
    $("#table").scrollIntoView({ block: "nearest" });
    listColumns();
  });
  $("#reading").addEventListener("change", listColumns);
  $("#table").addEventListener("submit", score);
}

function showProblem(message) {
  showMessage($("#table-problem"), message);
  if (message.includes("the option")) $("#reading").open = true;
}

function choice({ name, key, first, chosen }) {
  const box = element("input", { type: "checkbox", value: key, checked: chosen });
  return element("label", {}, box, ` ${name} `, element("span", { className: "subtitle" }, first));
}

function offerDownload({ name, file, notes }) {
  const link = $("#download");
  URL.revokeObjectURL(link.href);
  const href = URL.createObjectURL(new Blob([Uint8Array.from(atob(file), (byte) => byte.charCodeAt(0))]));
  Object.assign(link, { href, download: name, textContent: `Download ${name}`, hidden: false });
  showProblem(notes.join(" "));
  link.focus();
}

async function* jsonLines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = part.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}
