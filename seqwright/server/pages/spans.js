// Marking entities in a text that the server has cut into words and the gaps between them.

import { element } from "./common.js";

export class SpanEditor {
  /** `spans` are [start, end, label]. The selection runs from `anchor` to `cursor`, in words. */
  constructor(passage) {
    this.passage = passage;
    passage.addEventListener("pointerdown", (event) => this.point(event, event.shiftKey));
    passage.addEventListener("pointermove", (event) => event.buttons && this.point(event, true));
  }

  open(pieces, spans, labels) {
    const words = pieces.filter((piece) => piece.text.trim());
    const first = Math.max(0, words.findIndex((word) => word.start === spans[0]?.[0]));
    Object.assign(this, { pieces, words, spans, labels, anchor: first, cursor: first });
    this.render();
  }

  get selection() {
    const [first, last] = [this.anchor, this.cursor].sort((a, b) => a - b);
    return [this.words[first].start, this.words[last].end];
  }

  point(event, extend) {
    const word = document.elementFromPoint(event.clientX, event.clientY)?.dataset.word;
    if (word) this.select(Number(word), extend);
  }

  move(step, extend) {
    this.select(Math.max(0, Math.min(this.words.length - 1, this.cursor + step)), extend);
    this.passage.querySelector(`[data-word="${this.cursor}"]`).scrollIntoView({ block: "nearest" });
  }

  select(word, extend) {
    this.cursor = word;
    if (!extend) this.anchor = word;
    this.markSelection();
  }

  /** Give the selection a label, or none. A single word stands for the whole entity that it is in. */
  mark(label) {
    let [start, end] = this.selection;
    const overlaps = ([from, to]) => from < end && start < to;
    if (this.anchor === this.cursor) [start, end] = this.spans.find(overlaps) ?? [start, end];
    this.spans = this.spans.filter((span) => !overlaps(span));
    if (label) this.spans = [...this.spans, [start, end, label]].sort((a, b) => a[0] - b[0]);
    this.render();
  }

  render() {
    const nodes = [];
    let [mark, words] = [null, 0];
    for (const piece of this.pieces) {
      const node = element("span", {}, piece.text);
      if (piece.text.trim()) Object.assign(node, { className: "word" }).dataset.word = words++;
      const [start, end, label] = this.spans.find(([from, to]) => from <= piece.start && piece.start < to) ?? [];
      if (piece.start === start) {
        nodes.push((mark = element("mark", { className: "label" })));
        mark.style.setProperty("--colour", this.labels.indexOf(label));
      }
      if (label) mark.append(node, ...(piece.end === end ? [element("small", {}, label)] : []));
      else nodes.push(node);
    }
    this.passage.replaceChildren(...nodes);
    this.markSelection();
  }

  markSelection() {
    const [start, end] = this.selection;
    for (const node of this.passage.querySelectorAll(".word")) {
      const word = this.words[node.dataset.word];
      node.classList.toggle("selected", start <= word.start && word.end <= end);
    }
  }
}
