// script.mjs WEIGHTS CHECKPOINT SCRIPT: goes through the script beside a .wasm, and prints what it
// finds as JSON.

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [weights, checkpoint, script] = process.argv.slice(2);
const { load, model, SessionError } = await import(pathToFileURL(script));
const { inputs, outputs, state, metrics, stepRows } = model.variants[0];
const found = { model: [inputs.length, outputs.length, state.length, metrics.length, stepRows] };

const rowsOf = (length) => ({
  signal: Float32Array.from({ length: 8 * length }, (_, i) => Math.sin(1.7 * i)),
  kind: Array.from({ length }, (_, row) => row % 4),
  label: Array.from({ length }, (_, row) => BigInt(row % 3)),
});
const data = rowsOf(16);

const session = await load({ seed: 5, wasm: readFileSync(script.replace(/mjs$/, "wasm")) });
session.useVariant(0);
session.setTotalSteps(10);
session.setRateScale(0.5);
session.initializeFromData(data);
const reports = [];
const callback = (report) => void reports.push(report);
session.realize(data, { stopAfter: 6, evalData: data, evalEvery: 3, callback });
found.losses = reports.map(({ event, loss }) => (event === "eval" ? -loss : loss));
const { step, loss, rates, rows, milliseconds } = session.step(rowsOf(stepRows));
found.step = [step, loss, ...rates, rows, Number(milliseconds >= 0), session.steps];

session.write("scores.bias", [1, 2, 3]);
const saved = [session.save("of weights"), session.checkpoint("of a checkpoint")];
found.notes = [session.load(saved[0]).length, session.resume(saved[1]).length];
found.bias = [...session.read("scores.bias")];

session.load(readFileSync(weights));
const evaluation = session.evaluate(data);
found.evaluation = [evaluation.loss, evaluation.metrics.accuracy];
found.scores = [...session.predict({ signal: data.signal, kind: data.kind }).scores.slice(0, 3)];
session.resume(readFileSync(checkpoint));
found.resumed = [session.steps];
try {
  session.load(new Uint8Array(4));
} catch (error) {
  found.refusal = [Number(error instanceof SessionError), error.status];
}
console.log(JSON.stringify(found));
