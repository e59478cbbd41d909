// The review: one text at a time. The page moves on only once the server has saved the decision.

import { $, element, request, showMessage, showProgress } from "./common.js";
import { SpanEditor } from "./spans.js";

const LABELS_SHOWN = 18;
const { kind } = $("main").dataset;
const editor = kind === "spans" ? new SpanEditor($("#passage")) : null;
const history = []; // this tab's decisions and skips, so that undo leaves another's alone
let state = {};
let chosen = []; // the text's labels, unless spans are marked
let isWaiting = false;

/** Send a request and show the state that it returns. Keys are ignored meanwhile. */
async function send(method, path, annotation) {
  if (isWaiting) return false;
  isWaiting = true;
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await request(`review/${path}`, { method, headers, body: JSON.stringify(annotation) });
    show(await response.json());
    showMessage($("#problem"), "");
    return true;
  } catch (error) {
    isWaiting = false;
    if (error.status === 409) await send("GET", `next?after=${state.item.id}`);
    showMessage($("#problem"), error.message);
    return false;
  } finally {
    isWaiting = false;
  }
}

async function save(annotation) {
  const { id } = state.item;
  if (await send("PUT", `decisions/${id}`, annotation)) history.push({ id });
}

async function skip() {
  const { id } = state.item;
  if (await send("GET", `next?after=${id}`)) history.push({ id, wasSkipped: true });
  $("#undo").disabled = false;
}

async function undo() {
  const { id, wasSkipped } = history.at(-1) ?? { id: state.latest };
  const step = wasSkipped ? ["GET", `next?shown=${id}`] : ["DELETE", `decisions/${id}`];
  if (id && (await send(...step))) history.pop();
}

const keep = () => state.item.original && save(state.item.original);
const accept = () => save(editor ? { spans: editor.spans } : { label: kind === "label" ? chosen[0] : chosen });

function choose(label) {
  if (kind === "label") return save({ label });
  if (!state.item.labels.includes(label)) state.item.labels.push(label);
  if (editor) editor.mark(label);
  else chosen = chosen.includes(label) ? chosen.filter((other) => other !== label) : [...chosen, label];
  leaveSearch();
}

function leaveSearch() {
  $("#search").value = "";
  showLabels();
  $("#passage").focus({ preventScroll: true });
}

function show(next) {
  const { item, decided, total, latest } = (state = next);
  showProgress(decided, total, "decided");
  for (const id of ["#item", "#accept", "#skip"]) $(id).hidden = !item;
  $("#again").hidden = item || decided === total;
  $("#undo").disabled = !latest && !history.length;
  const left = decided < total ? "Only skipped ones are left" : "That was the last one";
  $("#ending").textContent = item ? "When you have done enough" : left;
  if (!item) return;

  $("#about").textContent = `${item.place}. ${describeDoubt(item)}`;
  $("#original").hidden = !item.original;
  if (item.original) $("#original span").textContent = `Your data says: ${describe(item.original, item.pieces)}.`;
  chosen = [item.proposed.label ?? []].flat();
  if (editor) editor.open(item.pieces, item.proposed.spans, item.labels);
  else $("#passage").textContent = item.pieces.map((piece) => piece.text).join("");
  leaveSearch();
}

function describeDoubt({ confidence, original, proposed }) {
  if (confidence === null) return "Marked as you had decided.";
  const percent = `${Math.round(100 * confidence)}%`;
  if (original) return `The audit's doubt is ${percent}.`;
  return proposed.spans?.length === 0 ? "The model found no entity." : `The model is ${percent} sure.`;
}

function describe({ label, spans }, pieces) {
  const covered = (start, end) => pieces.filter((piece) => start <= piece.start && piece.end <= end);
  const entities = spans?.map(([start, end, name]) => `${covered(start, end).map((x) => x.text).join("")} (${name})`);
  return (entities ?? [label].flat()).join(", ") || "none";
}

function showLabels() {
  const typed = $("#search").value.trim();
  const plain = (label) => label.toLowerCase().replaceAll("_", " ");
  const isExact = (label) => plain(label) === plain(typed);
  const matches = state.item.labels.filter((label) => plain(label).includes(plain(typed)));
  matches.sort((a, b) => isExact(b) - isExact(a));
  const shown = matches.filter((label, index) => index < LABELS_SHOWN || chosen.includes(label));
  const buttons = shown.map((label, index) => {
    const key = index < 9 && !typed ? [" ", element("kbd", {}, index + 1)] : [];
    const button = element("button", { onclick: () => choose(label) }, label, ...key);
    if (editor) button.className = "label";
    else button.ariaPressed = chosen.includes(label);
    button.style.setProperty("--colour", state.item.labels.indexOf(label));
    return button;
  });
  if (typed && !matches.some(isExact)) {
    buttons.push(element("button", { onclick: () => choose(typed) }, `Add the label “${typed}”`));
  }
  $("#labels").replaceChildren(...buttons);
}

/** What a key does, if anything. */
function actionFor({ key, code, shiftKey, target }) {
  if (target === $("#search")) {
    const pickFirst = () => target.value.trim() && $("#labels button").click();
    return { Enter: pickFirst, Escape: leaveSearch }[key];
  }
  if (key.toLowerCase() === "u") return undo;
  if (!state.item || (key === "Enter" && target.matches("button, a"))) return null;
  if (key === "/") return () => $("#search").focus();
  const digit = code.match(/^Digit(\d)$/)?.[1] ?? key; // on some keyboards, digits need Shift
  if (/^[1-9]$/.test(digit)) return () => $("#labels").children[digit - 1]?.click();
  const forwards = getComputedStyle($("#passage")).direction === "rtl" ? -1 : 1;
  const forSpans = editor && {
    0: () => editor.mark(null),
    backspace: () => editor.mark(null),
    arrowleft: () => editor.move(-forwards, shiftKey),
    arrowright: () => editor.move(forwards, shiftKey),
  };
  return { enter: accept, s: skip, k: keep, ...forSpans }[digit.toLowerCase()];
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || event.key.startsWith("Arrow")) action(); // a held key must not decide unseen texts
});
$("#search").addEventListener("input", showLabels);
const again = () => send("GET", "next");
for (const [id, action] of Object.entries({ accept, skip, undo, keep, again, clear: () => editor.mark(null) })) {
  $(`#${id}`)?.addEventListener("click", action);
}
again();
