// Shows the worker's progress, and sends it what the visitor draws.

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const status = element("status");
const pad = element("pad");
const meters = [...element("bars").querySelectorAll("meter")];
const worker = new Worker(new URL("worker.mjs", import.meta.url), { type: "module" });

/** @type {string[]} */
const curve = [];
/** @type {import("./strokes.mjs").Drawing} */
let drawing = [];
let isTrained = false;

/** The chart is 400 by 200, and its loss runs from 10 down to 0.001. */
function showStep(/** @type {{step: number, steps: number, loss: number}} */ { step, steps, loss }) {
  curve.push(`${(400 * step) / steps},${Math.min(200, 50 * (1 - Math.log10(loss)))}`);
  element("curve").setAttribute("points", curve.join(" "));
  element("last").textContent = `step ${steps}`;
  status.textContent = `Step ${step} of ${steps}: the loss is ${loss.toFixed(3)}.`;
}

function showGuess(/** @type {ArrayLike<number> | undefined} */ probabilities) {
  const all = Array.from(probabilities ?? meters.map(() => 0));
  meters.forEach((meter, digit) => (meter.value = all[digit]));
  element("guess").textContent = probabilities ? String(all.indexOf(Math.max(...all))) : "?";
}

function showDrawing() {
  const path = drawing.map((stroke) => `M${stroke[0]}L${stroke.join(" ")}`).join("");
  element("ink").setAttribute("d", path);
}

function ask() {
  if (isTrained && drawing.length) worker.postMessage(drawing);
}

worker.onmessage = (/** @type {MessageEvent<import("./worker.mjs").Message>} */ { data }) => {
  if (data.kind === "step") showStep(data);
  else if (data.kind === "guess") showGuess(drawing.length ? data.probabilities : undefined);
  else if (data.kind === "failure") status.textContent = `Training failed. ${data.message}`;
  else {
    const share = (100 * data.accuracy).toFixed(1);
    status.textContent = `Trained in ${data.seconds.toFixed(1)} s. It gets ${share}% of new made-up digits right.`;
    isTrained = true;
    ask();
  }
};
worker.onerror = () => {
  status.textContent = "The model did not load. Compile digits.json to digits.wasm in this folder.";
};

/** @param {PointerEvent} event @returns {[number, number]} */
function placeOf({ clientX, clientY }) {
  const { left, top, width } = pad.getBoundingClientRect();
  return [(200 * (clientX - left)) / width, (200 * (clientY - top)) / width];
}

pad.onpointerdown = (/** @type {PointerEvent} */ event) => {
  pad.setPointerCapture(event.pointerId);
  drawing.push([placeOf(event)]);
  showDrawing();
};
pad.onpointermove = (/** @type {PointerEvent} */ event) => {
  if (!pad.hasPointerCapture(event.pointerId)) return;
  drawing.at(-1)?.push(placeOf(event));
  showDrawing();
};
pad.onpointerup = ask;
element("clear").onclick = () => {
  drawing = [];
  showDrawing();
  showGuess(undefined);
};
