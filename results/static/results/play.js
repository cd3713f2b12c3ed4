// Shows the passage in each .track at its pace, after its wait.
const player = document.getElementById("player");
const tracks = [...document.querySelectorAll(".track[data-pace]")];
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
const button = (id) => document.getElementById(id);
let began, frame;

const seconds = () => (performance.now() - began) / 1000;
const waitsLeft = () => tracks.map((track) => track.dataset.wait - seconds()).filter((left) => left > 0);

// Draws one track, and returns whether it has finished.
function show(track, words) {
  const wait = Number(track.dataset.wait);
  const count = Math.floor(Math.max(0, seconds() - wait) * track.dataset.pace);
  const isDone = count >= words.length;
  let text = words.slice(0, count).join(" ");
  let clock = `${seconds().toFixed(1)} s`;
  if (reducedMotion.matches) {
    text = text.slice(0, text.lastIndexOf(".") + 1);
    clock = "…";
  }
  const state = seconds() < wait ? "Reading the prompt" : "Writing";
  const total = wait + words.length / track.dataset.pace;
  track.querySelector(".clock").textContent = isDone ? `Done after ${total.toFixed(1)} s` : `${state} ${clock}`;
  track.querySelector(".passage").textContent = text;
  return isDone;
}

function step() {
  const words = player.dataset.passage.split(" ");
  const allDone = tracks.map((track) => show(track, words)).every(Boolean);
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
