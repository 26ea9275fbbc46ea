// node wasm.mjs MODULE SECONDS: prints the median milliseconds of a training step, on random rows.

// @ts-ignore: Node's own types are not at hand.
import { argv } from "node:process";

const [wasm, seconds] = /** @type {string[]} */ (argv).slice(2);
/** @type {typeof import("../../runtime/web/session.mjs") & typeof import("../../runtime/web/example.mjs")} */
const { load, model } = await import(`file://${wasm.replace(/wasm$/, "mjs")}`);
const { inputs, stepRows } = model.variants[0];

/** @param {{name: string, dtype: string, shape: readonly number[]}} input */
function randomRows({ name, dtype, shape }) {
  const length = shape.reduce((product, size) => product * size, 4 * stepRows);
  const range = dtype === "u8" ? 256 : 2;
  return [name, Array.from({ length }, () => Math.floor(Math.random() * range))];
}

/** @type {number[]} */
const times = [];
const session = await load();
let end = Infinity;
session.realize(Object.fromEntries(inputs.map(randomRows)), {
  steps: 2 ** 31,
  callback(report) {
    times.push(report.milliseconds);
    end = Math.min(end, performance.now() + 1000 * Number(seconds));
    return performance.now() > end;
  },
});
console.log(times.sort((a, b) => a - b)[times.length >> 1]);
