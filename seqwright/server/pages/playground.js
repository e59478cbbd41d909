// Asking the model about one text or file, and showing the matching curl command.

import { $, $$, address, changedSettings, onFile, request, showMessage } from "./common.js";
import { followAudio, offerRecording } from "./audio.js";
import { offerSpreadsheet } from "./spreadsheet.js";

const { base, example, token, streams } = $("main").dataset;
const text = $("#text");
let file = null;
let latest = 0; // an answer that arrives after a later question is dropped

const hasSettings = () => Object.keys(changedSettings()).length > 0;
const shellQuoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;

function jsonBody(input, settings = changedSettings()) {
  return JSON.stringify({ inputs: [input], ...(Object.keys(settings).length && { settings }) });
}

function uploadBody() {
  const form = new FormData();
  form.append("inputs", file);
  form.append("settings", JSON.stringify(changedSettings()));
  return form;
}

function showCurl() {
  const lines = [`curl ${shellQuoted(address(`${base}/predict`))}`];
  if (token !== undefined) lines.push('-H "Authorization: Bearer $SEQWRIGHT_TOKEN"');
  if (text) {
    const body = jsonBody(text.value || $(".example").value);
    lines.push("-H 'Content-Type: application/json'", `-d ${shellQuoted(body)}`);
  } else {
    lines.push(`-F ${shellQuoted(`inputs=@${JSON.stringify(file?.name ?? example)}`)}`);
    const settings = shellQuoted(`settings=${JSON.stringify(changedSettings())}`);
    if (hasSettings()) lines.push(`--form-string ${settings}`);
  }
  $("#curl").textContent = lines.join(" \\\n  ");
}

async function ask() {
  showCurl();
  if (!text && !file) return;
  const question = ++latest;
  $("#answer").ariaBusy = "true";
  const settings = changedSettings();
  // A language model's picture comes first, without a continuation, which is then streamed into it.
  const isStreamed = streams !== undefined && Number($("#set-samples").value) === 1;
  const body = text ? jsonBody(text.value, isStreamed ? { ...settings, length: 0 } : settings) : uploadBody();
  const { html = "", answers, message = "" } = await request(`${base}/explain`, { method: "POST", body })
    .then((response) => response.json())
    .catch((error) => error);
  if (question !== latest) return;
  showMessage($("#problem"), message);
  Object.assign($("#answer"), { innerHTML: html, ariaBusy: "false" }); // the server escaped it
  $("#json").hidden = !answers;
  $("#json pre").textContent = JSON.stringify(answers, null, 2);
  if (isStreamed && answers) {
    await continueText(answers, settings, question).catch((error) => showMessage($("#problem"), error.message));
  }
}

async function continueText(answers, settings, question) {
  const response = await request(`${base}/stream`, { method: "POST", body: jsonBody(answers[0].text, settings) });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let pending = "", read = await reader.read(); !read.done; read = await reader.read()) {
    if (question !== latest) return reader.cancel();
    const events = (pending + read.value).split("\n\n");
    pending = events.pop();
    for (const event of events.filter((each) => each.startsWith("data: "))) {
      answers[0].continuation += JSON.parse(event.slice("data: ".length)).continuation;
    }
    $("#answer .good").textContent = answers[0].continuation;
    $("#json pre").textContent = JSON.stringify(answers, null, 2);
  }
}

function askAboutFile(chosen) {
  file = chosen;
  URL.revokeObjectURL($("#preview").src);
  Object.assign($("#preview"), { src: URL.createObjectURL(file), hidden: false });
  ask();
}

$("#ask").addEventListener("submit", (event) => {
  event.preventDefault();
  ask();
});
$("#ask").addEventListener("input", showCurl);
for (const field of $$("[data-setting]")) {
  field.addEventListener("change", () => (text?.value || file) && ask());
}

if (text) {
  text.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) ask();
  });
  for (const button of $$(".example")) {
    button.addEventListener("click", () => {
      text.value = button.value;
      ask();
    });
  }
  offerSpreadsheet(base);
} else {
  onFile($("#file"), askAboutFile);
  $("#sample").addEventListener("click", () =>
    request(`${base}/example`)
      .then(async (response) => askAboutFile(new File([await response.blob()], example)))
      .catch((error) => showMessage($("#problem"), error.message)),
  );
}
if ($("#record")) {
  offerRecording($("#record"), askAboutFile);
  followAudio($("#preview"), $("#answer"));
}
showCurl();
