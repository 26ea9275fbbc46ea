// As much of tinyc-run as the tests need, for a WebAssembly module:
//
//     node runner.mjs train|eval|predict MODULE [OPTION...]

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";

const arrayTypes = {
  F32: Float32Array,
  I64: BigInt64Array,
  I32: Int32Array,
  U8: Uint8Array,
  BOOL: Uint8Array,
};

function readTensors(path) {
  const file = readFileSync(path);
  const start = 8 + Number(file.readBigUInt64LE());
  const { __metadata__, ...entries } = JSON.parse(file.toString("utf8", 8, start));
  return Object.fromEntries(
    Object.entries(entries).map(([name, { dtype, data_offsets: [begin, end] }]) => {
      const bytes = Uint8Array.prototype.slice.call(file, start + begin, start + end);
      return [name, new arrayTypes[dtype](bytes.buffer)];
    }),
  );
}

function writeTensors(path, tensors) {
  let end = 0;
  const entries = tensors.map(({ name, dtype, shape, values }) => [
    name,
    { dtype: dtype.toUpperCase(), shape, data_offsets: [end, (end += values.byteLength)] },
  ]);
  const header = Buffer.from(JSON.stringify(Object.fromEntries(entries)));
  const length = BigUint64Array.of(BigInt(header.length));
  const parts = [length, ...tensors.map(({ values }) => values)].map((x) => Buffer.from(x.buffer));
  writeFileSync(path, Buffer.concat([parts[0], header, ...parts.slice(1)]));
}

const names = "load resume data out save checkpoint log save-grads steps stop-after seed".split(" ");
const {
  values: given,
  positionals: [command, wasm],
} = parseArgs({
  options: Object.fromEntries(names.map((name) => [name, { type: "string" }])),
  allowPositionals: true,
});
const { load, model } = await import(pathToFileURL(wasm.replace(/\.[^.]*$/, ".mjs")));
const [variant] = model.variants;
const session = await load({ seed: BigInt(given.seed ?? 0) });
if (given.load) session.load(readFileSync(given.load));
if (given.resume && existsSync(given.resume)) session.resume(readFileSync(given.resume));
const data = given.data ? readTensors(given.data) : {};

if (command === "eval") {
  console.log(JSON.stringify(session.evaluate(data)));
} else if (command === "predict") {
  const outputs = session.predict(data);
  const tensors = variant.outputs.map(({ name, dtype, shape, perRow }) => {
    const values = outputs[name];
    const inner = shape.slice(1).reduce((product, size) => product * size, 1);
    return { name, dtype, values, shape: perRow ? [values.length / inner, ...shape.slice(1)] : shape };
  });
  writeTensors(given.out, tensors);
} else {
  const lines = [];
  session.realize(data, {
    steps: Number(given.steps ?? 0),
    stopAfter: Number(given["stop-after"] ?? 0),
    callback: (report) => void lines.push(`${JSON.stringify({ ...report, lr: report.rates })}\n`),
  });
  if (given.log) writeFileSync(given.log, lines.join(""));
  if (given.save) writeFileSync(given.save, session.save());
  if (given.checkpoint) writeFileSync(given.checkpoint, session.checkpoint());
  const gradients = variant.state
    .filter(({ name }) => name.endsWith("/grad"))
    .map((tensor) => ({ ...tensor, name: tensor.name.slice(0, -5), values: session.read(tensor.name) }));
  if (given["save-grads"]) writeTensors(given["save-grads"], gradients);
}
