// Trains the classifier away from the page's thread, and then answers each drawing.

import { load } from "./digits.mjs";
import { makeExamples, rasterize } from "./strokes.mjs";

/**
 * @typedef {{kind: "step", step: number, steps: number, loss: number}
 *   | {kind: "trained", accuracy: number, seconds: number}
 *   | {kind: "guess", probabilities: Float32Array}
 *   | {kind: "failure", message: string}} Message
 */

/** @param {Message} message */
const tell = (message) => postMessage(message);

try {
  const session = await load();
  const steps = 400;
  const data = makeExamples(10000);
  const start = performance.now();
  session.realize(data, {
    steps,
    callback: ({ step, loss }) => tell({ kind: "step", step, steps, loss }),
  });
  const seconds = (performance.now() - start) / 1000;
  const { accuracy } = session.evaluate(makeExamples(1000)).metrics;

  onmessage = (/** @type {MessageEvent<import("./strokes.mjs").Drawing>} */ { data: drawing }) =>
    tell({ kind: "guess", ...session.predict({ image: rasterize(drawing) }) });
  tell({ kind: "trained", accuracy, seconds });
} catch (error) {
  tell({ kind: "failure", message: String(error) });
}
