// Recording from the microphone, and a transcript that follows the player.

import { $, showMessage } from "./common.js";

export function offerRecording(button, take) {
  const label = button.textContent;
  let recorder = null;

  async function start() {
    if (!navigator.mediaDevices) throw new Error("Browsers allow it only on localhost or over HTTPS.");
    const stream = await navigator.mediaDevices.getUserMedia({ audio: true });
    recorder = new MediaRecorder(stream);
    recorder.addEventListener("dataavailable", ({ data }) => {
      stream.getTracks().forEach((track) => track.stop());
      Object.assign(button, { textContent: label, ariaPressed: "false" });
      take(new File([data], `recording.${data.type.match(/\/(\w+)/)?.[1] ?? "webm"}`));
    });
    recorder.start();
    Object.assign(button, { textContent: "Stop and transcribe", ariaPressed: "true" });
  }

  button.addEventListener("click", () => {
    if (recorder?.state === "recording") return recorder.stop();
    start().catch((error) => showMessage($("#problem"), `The microphone cannot be used. ${error.message}`));
  });
}

export function followAudio(player, transcript) {
  function markWord() {
    const words = [...transcript.querySelectorAll("[data-start]")];
    const spoken = words.findLast((word) => word.dataset.start <= player.currentTime + 0.01);
    transcript.querySelector(".now")?.classList.remove("now");
    if (player.currentTime < Number(spoken?.dataset.end) + 0.5) spoken.classList.add("now");
  }

  function whilePlaying() {
    markWord();
    if (!player.paused) requestAnimationFrame(whilePlaying); // `timeupdate` skips short words
  }

  player.addEventListener("play", whilePlaying);
  player.addEventListener("seeking", markWord);
  transcript.addEventListener("click", ({ target }) => {
    if (!target.dataset.start) return;
    player.currentTime = target.dataset.start;
    player.play();
  });
}
