// What the pages share. Text from a user only ever becomes a text node.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function showMessage(target, message) {
  target.textContent = message;
  target.hidden = !message;
}

export function showProgress(done, total, verb) {
  Object.assign($("#progress progress"), { max: total, value: done });
  $("#progress span").textContent = `${done.toLocaleString()} of ${total.toLocaleString()} ${verb}`;
}

/** An address on this server, without the password that the page's own may hold. */
export function address(path) {
  return new URL(path, location.origin + location.pathname).href;
}

/** The response, or an Error with the server's message and the `status`. */
export async function request(path, options) {
  const response = await fetch(address(path), options).catch(() => {
    throw new Error("The server does not answer. Check that it still runs, and try again.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { status: response.status });
}

/** Hand over each file that is chosen in `input`, or dropped anywhere on the page. */
export function onFile(input, take) {
  const highlight = (isOn) => input.parentElement.classList.toggle("over", isOn);
  input.addEventListener("change", () => input.files[0] && take(input.files[0]));
  addEventListener("dragleave", () => highlight(false));
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    highlight(true);
  });
  addEventListener("drop", (event) => {
    highlight(false);
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    input.files = event.dataTransfer.files;
    take(input.files[0]);
  });
}

/** The decoding settings that differ from the model's own. */
export function changedSettings() {
  const settings = {};
  for (const field of $$("[data-setting]")) {
    const read = { number: Number, checkbox: (text) => text === "true" }[field.type] ?? String;
    const text = field.type === "checkbox" ? String(field.checked) : field.value;
    if (text !== "" && read(text) !== read(field.dataset.default)) {
      settings[field.dataset.setting] = read(text);
    }
  }
  return settings;
}
