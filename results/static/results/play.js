// Shows the text of each .track as it comes: a recording at its own times, or the passage at a pace.
const player = document.getElementById("player");
const tracks = [...document.querySelectorAll(".track:is([data-pace], .recorded)")].map(trackOf);
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
const button = (id) => document.getElementById(id);
let began, frame;

const seconds = () => (performance.now() - began) / 1000;
const waitsLeft = () => tracks.map((track) => track.wait - seconds()).filter((left) => left > 0);

// A chunk is the time in seconds when it comes, and its text.
function trackOf(element) {
  const recording = element.querySelector("script");
  if (recording) {
    const chunks = JSON.parse(recording.textContent);
    return { element, chunks, wait: chunks[0][0] };
  }
  const wait = Number(element.dataset.wait);
  const words = player.dataset.passage.split(/(?= )/);
  return { element, wait, chunks: words.map((word, index) => [wait + (index + 1) / element.dataset.pace, word]) };
}

// Draws one track, and returns whether it has finished.
function show({ element, chunks, wait }) {
  const now = seconds();
  const total = chunks.at(-1)[0];
  const isDone = now >= total;
  let text = chunks.filter(([time]) => time <= now).map(([, piece]) => piece).join("");
  let clock = `${now.toFixed(1)} s`;
  if (reducedMotion.matches && !isDone) {
    text = text.slice(0, Math.max(...[...".!?。\n"].map((end) => text.lastIndexOf(end))) + 1);
    clock = "…";
  }
  const state = now < wait ? "Reading the prompt" : "Writing";
  element.querySelector(".clock").textContent = isDone ? `Done after ${total.toFixed(1)} s` : `${state} ${clock}`;
  element.querySelector(".passage").textContent = text;
  return isDone;
}

function step() {
  const allDone = tracks.map(show).every(Boolean);
  button("skip").disabled = waitsLeft().length === 0;
  button("stop").disabled = allDone;
  if (!allDone) frame = requestAnimationFrame(step);
}

function stop() {
  cancelAnimationFrame(frame);
  button("skip").disabled = button("stop").disabled = true;
}

if (player) {
  player.hidden = false;
  button("calm").hidden = !reducedMotion.matches;
  button("start").addEventListener("click", () => {
    stop();
    began = performance.now();
    step();
  });
  button("skip").addEventListener("click", () => {
    if (waitsLeft().length) began -= 1000 * Math.min(...waitsLeft());
  });
  button("stop").addEventListener("click", stop);
}
