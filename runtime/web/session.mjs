// The script beside a WebAssembly module. The compiler puts its model in place of this paragraph.
import { model } from "./example.mjs";

/**
 * @typedef {typeof model.variants[number]} Variant
 * @typedef {keyof typeof arrayTypes} DType
 * @typedef {{name: string, dtype: DType, shape: readonly number[]}} Tensor
 * @typedef {Tensor & {perRow: boolean, uses: number}} Port
 * @typedef {Float32Array | BigInt64Array | Int32Array | Uint8Array} TensorArray
 * @typedef {ArrayLike<number> | ArrayLike<bigint> | ArrayLike<boolean>} Values
 * @typedef {{[name in Variant["inputs"][number]["name"]]?: Values}} Inputs Flat, row after row.
 * @typedef {{[port in Variant["outputs"][number] as port["name"]]:
 *            InstanceType<typeof arrayTypes[port["dtype"]]>}} Outputs
 * @typedef {Variant["state"][number]["name"]} StateName
 * @typedef {{[name: string]: (...values: (number | bigint)[]) => number}} Calls
 */

/**
 * @typedef {object} Report What one step or one evaluation found.
 * @property {"train" | "eval"} event
 * @property {number} step The updates that are done.
 * @property {number} loss
 * @property {{[name in Variant["metrics"][number]]: number}} metrics
 * @property {number[]} rates The learning rates of a step.
 * @property {number} rows
 * @property {number} milliseconds
 */

/**
 * @typedef {object} Run What is left out is as the model's recipe says.
 * @property {number} [steps] The run's length.
 * @property {number} [epochs]
 * @property {number} [stopAfter] Returns once so many steps are done. A later call goes on.
 * @property {Inputs} [evalData]
 * @property {number} [evalEvery]
 * @property {(report: Report) => boolean | void} [callback] Gives true to end the run.
 */

const arrayTypes = {
  f32: Float32Array,
  i64: BigInt64Array,
  i32: Int32Array,
  u8: Uint8Array,
  bool: Uint8Array,
};
const integerRanges = {
  i64: [-(2n ** 63n), 2n ** 63n],
  i32: [-(2 ** 31), 2 ** 31],
  u8: [0, 256],
  bool: [0, 2],
};
const uses = { train: 1, evaluate: 2, predict: 4 };
const outOfMemory = 3;
const notImplemented = 52;

/** A call that the library refused. `status` is the `tinyc_status` of its C interface. */
export class SessionError extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.name = "SessionError";
    this.status = status;
  }
}

/** @param {Tensor} tensor */
function elementsOf(tensor) {
  return tensor.shape.reduce((product, size) => product * size, 1);
}

/**
 * Floats may be rounded, and other values must stay what they are.
 * @param {Values} values @param {Tensor} tensor @returns {TensorArray}
 */
function convert(values, { name, dtype }) {
  if (!Array.isArray(values) && !(ArrayBuffer.isView(values) && "length" in values))
    throw new TypeError(`'${name}' takes an array or a typed array`);
  if (values instanceof arrayTypes[dtype] && dtype !== "bool") return values;
  const array = new arrayTypes[dtype](values.length);
  for (let i = 0; i < values.length; ++i) {
    const value = values[i];
    if (!["number", "bigint", "boolean"].includes(typeof value))
      throw new TypeError(`'${name}' takes a flat array of numbers, and element ${i} is not one`);
    if (dtype !== "f32") {
      const [low, end] = integerRanges[dtype];
      if (!Number.isInteger(Number(value)) || value < low || value >= end)
        throw new RangeError(`'${name}' takes ${dtype}, which cannot hold ${value} (element ${i})`);
    }
    array[i] = dtype === "i64" ? BigInt(value) : Number(value);
  }
  return array;
}

/** @param {number | bigint} value @param {string} name */
function wholeNumber(value, name) {
  if (typeof value !== "bigint" && !Number.isSafeInteger(value))
    throw new RangeError(`${name} must be a whole number, not ${value}`);
  return BigInt(value);
}

/** The module's memory. A view of it lasts only until that grows. */
class Heap {
  /** @type {number[]} */
  #blocks = [];

  /** @param {WebAssembly.Exports} exports */
  constructor(exports) {
    this.memory = /** @type {WebAssembly.Memory} */ (exports.memory);
    this.calls = /** @type {Calls} */ (/** @type {unknown} */ (exports));
  }

  /**
   * Frees what `body` allocates.
   * @template Result @param {() => Result} body
   */
  scoped(body) {
    const kept = this.#blocks.length;
    try {
      return body();
    } finally {
      for (const block of this.#blocks.splice(kept)) this.calls.release(block);
    }
  }

  /** @param {number} bytes @param {(bytes: number) => number} take */
  reserve(bytes, take) {
    const pointer = bytes < 2 ** 31 ? take(bytes) >>> 0 : 0;
    if (!pointer) throw new SessionError(`there is no room for ${bytes} more bytes`, outOfMemory);
    return pointer;
  }

  /** @param {number} bytes */
  allocate(bytes) {
    const pointer = this.reserve(bytes + 1, this.calls.allocate);
    this.#blocks.push(pointer);
    return pointer;
  }

  /** @param {number} pointer @param {number} [length] */
  bytes(pointer, length) {
    return new Uint8Array(this.memory.buffer, pointer >>> 0, length);
  }

  /** @param {ArrayBufferView} array */
  put({ buffer, byteOffset, byteLength }) {
    const pointer = this.allocate(byteLength);
    this.bytes(pointer).set(new Uint8Array(buffer, byteOffset, byteLength));
    return pointer;
  }

  /** @param {string} text */
  putText(text) {
    if (text.includes("\0")) throw new RangeError("a note cannot hold the character NUL");
    return this.put(new TextEncoder().encode(`${text}\0`));
  }

  /** @param {number} pointer */
  text(pointer) {
    const rest = this.bytes(pointer);
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(rest.subarray(0, rest.indexOf(0)));
  }

  /**
   * Room for so many of a tensor, and a way to copy them out.
   * @param {Tensor} tensor @param {number} count
   */
  room(tensor, count) {
    const type = arrayTypes[tensor.dtype];
    const length = count * elementsOf(tensor);
    const bytes = length * type.BYTES_PER_ELEMENT;
    const pointer = this.allocate(bytes);
    return { pointer, bytes, take: () => new type(this.memory.buffer, pointer, length).slice() };
  }
}

/** The model with a state of its own. Every call is synchronous, so train in a worker. */
export class Session {
  #heap;
  #calls;
  /** @type {Variant} */
  #variant = model.variants[0];
  /** @type {(report: Report) => boolean | void} */
  #listener = () => {};

  /**
   * Use `load`.
   * @param {WebAssembly.Instance} instance @param {{report: Function}} host @param {bigint} seed
   */
  constructor(instance, host, seed) {
    this.#heap = new Heap(instance.exports);
    this.#calls = this.#heap.calls;
    host.report = this.#report.bind(this);
    this.#check(this.#calls.create(seed));
  }

  /** The updates that are done. */
  get steps() {
    return Number(this.#calls.steps());
  }

  /**
   * Runs the whole training loop, from the current step on.
   * @param {Inputs} [data] @param {Run} [run]
   */
  realize(data = {}, run = {}) {
    const { evalData, callback, steps = 0, epochs = 0, stopAfter = 0, evalEvery = 0, ...rest } = run;
    for (const name in rest) throw new TypeError(`realize has no option '${name}'`);
    const counts = Object.entries({ steps, epochs, stopAfter, evalEvery }).map(([name, count]) =>
      wholeNumber(count, name),
    );
    this.#listen(callback ?? (() => {}), () => {
      const training = this.#feed(data, uses.train);
      const evaluation = evalData ? this.#feed(evalData, uses.evaluate) : [0n, 0];
      return this.#calls.realize(...training, ...evaluation, ...counts);
    });
  }

  /**
   * Makes one update on `stepRows` rows.
   * @param {Inputs} [inputs]
   */
  step(inputs = {}) {
    return this.#reportOf(() => {
      const [rows, pointers] = this.#feed(inputs, uses.train);
      const { stepRows } = this.#variant;
      if (pointers && Number(rows) !== stepRows)
        throw new RangeError(`a step takes ${stepRows} rows, not ${rows}`);
      return this.#calls.step(pointers);
    });
  }

  /**
   * The loss and the metrics, over any number of rows.
   * @param {Inputs} [inputs]
   */
  evaluate(inputs = {}) {
    return this.#reportOf(() => this.#calls.evaluate(...this.#feed(inputs, uses.evaluate)));
  }

  /**
   * Every output, for any number of rows.
   * @param {Inputs} [inputs]
   */
  predict(inputs = {}) {
    return this.#heap.scoped(() => {
      const [rows, pointers] = this.#feed(inputs, uses.predict);
      /** @type {readonly Port[]} */
      const ports = this.#variant.outputs;
      const rooms = ports.map((port) => this.#heap.room(port, port.perRow ? Number(rows) : 1));
      const targets = this.#heap.put(Uint32Array.from(rooms, (room) => room.pointer));
      this.#check(this.#calls.predict(rows, pointers, targets));
      const outputs = Object.fromEntries(ports.map((port, i) => [port.name, rooms[i].take()]));
      return /** @type {Outputs} */ (outputs);
    });
  }

  /**
   * Sets the `whitening` weights, as `realize` does by itself.
   * @param {Inputs} data
   */
  initializeFromData(data) {
    this.#call(() => this.#calls.initializeFromData(...this.#feed(data, uses.train)));
  }

  /**
   * The run's length, which schedules use.
   * @param {number} steps
   */
  setTotalSteps(steps) {
    this.#check(this.#calls.setTotalSteps(wholeNumber(steps, "steps")));
  }

  /**
   * Multiplies every learning rate.
   * @param {number} scale
   */
  setRateScale(scale) {
    this.#check(this.#calls.setRateScale(scale));
  }

  /**
   * Goes on in one of `model.variants`.
   * @param {number} number
   */
  useVariant(number) {
    const variant = model.variants[number];
    if (!Number.isInteger(number) || !variant) throw new RangeError(`there is no variant ${number}`);
    this.#check(this.#calls.useVariant(number));
    this.#variant = variant;
  }

  /**
   * A copy of a parameter, a buffer or a piece of the optimizer's state.
   * @param {StateName} name
   */
  read(name) {
    return this.#heap.scoped(() => {
      const { pointer, bytes, take } = this.#heap.room(this.#state(name), 1);
      this.#check(this.#calls.read(this.#heap.putText(name), pointer, bytes));
      return take();
    });
  }

  /** @param {StateName} name @param {Values} values */
  write(name, values) {
    const array = convert(values, this.#state(name));
    const heap = this.#heap;
    this.#call(() => this.#calls.write(heap.putText(name), heap.put(array), array.byteLength));
  }

  /** The parameters and buffers, as the bytes of a safetensors file. */
  save(note = "") {
    return this.#takeFile(this.#calls.save, note);
  }

  /**
   * Takes the bytes of a file of weights, and gives its note.
   * @param {BufferSource} bytes
   */
  load(bytes) {
    return this.#giveFile(this.#calls.load, bytes);
  }

  /** All that a run needs to go on, on any processor. */
  checkpoint(note = "") {
    return this.#takeFile(this.#calls.checkpoint, note);
  }

  /** @param {BufferSource} bytes */
  resume(bytes) {
    return this.#giveFile(this.#calls.resume, bytes);
  }

  /** @param {number} status */
  #check(status) {
    if (status) throw new SessionError(this.#heap.text(this.#calls.message()), status);
  }

  /** @param {() => number} call */
  #call(call) {
    this.#check(this.#heap.scoped(call));
  }

  /** @param {string} name @returns {Tensor} */
  #state(name) {
    /** @type {readonly Tensor[]} */
    const tensors = this.#variant.state;
    const found = tensors.find((tensor) => tensor.name === name);
    if (!found) throw new RangeError(`the model has no state called '${name}'`);
    return found;
  }

  /**
   * Copies in the inputs that a use reads. Gives their rows and their table, or 0 if there are none.
   * @param {{[name: string]: Values | undefined}} inputs @param {number} use
   * @returns {[bigint, number]}
   */
  #feed(inputs, use) {
    /** @type {readonly Port[]} */
    const ports = this.#variant.inputs;
    const names = ports.map((port) => port.name);
    if (Array.isArray(inputs) || ArrayBuffer.isView(inputs))
      throw new TypeError(`inputs go by name, in an object: ${names.join(", ")}`);
    for (const name of Object.keys(inputs))
      if (!names.includes(name))
        throw new TypeError(`the model has no input '${name}'; it has ${names.join(", ")}`);
    /** @type {{name: string, rows: number} | undefined} */
    let first;
    const pointers = Uint32Array.from(ports, (port) => {
      const { name, shape } = port;
      if (!(port.uses & use)) return 0;
      const values = Object.hasOwn(inputs, name) ? inputs[name] : undefined;
      if (values === undefined) throw new TypeError(`this call needs the input '${name}'`);
      const array = convert(values, port);
      const rows = array.length / elementsOf(port);
      if (!Number.isInteger(rows))
        throw new RangeError(`'${name}' has ${array.length} values, and a row is [${shape}]`);
      first ??= { name, rows };
      if (rows !== first.rows)
        throw new RangeError(`'${name}' has ${rows} rows, and '${first.name}' has ${first.rows}`);
      return this.#heap.put(array);
    });
    return first ? [BigInt(first.rows), this.#heap.put(pointers)] : [0n, 0];
  }

  /**
   * No exception may cross the library, so one from the listener ends the call and follows it.
   * @param {(report: Report) => boolean | void} listener @param {() => number} call
   */
  #listen(listener, call) {
    /** @type {unknown[]} */
    const thrown = [];
    const outer = this.#listener;
    this.#listener = (report) => {
      try {
        return listener(report) === true;
      } catch (error) {
        thrown.push(error);
        return true;
      }
    };
    try {
      this.#call(call);
    } finally {
      this.#listener = outer;
    }
    if (thrown.length) throw thrown[0];
  }

  /** @param {() => number} call */
  #reportOf(call) {
    /** @type {Report[]} */
    const reports = [];
    this.#listen((report) => void reports.push(report), call);
    return reports[0];
  }

  /** @param {number[]} fields */
  #report(...[isEvaluation, step, loss, metrics, rates, rows, milliseconds]) {
    /** @type {(pointer: number, count: number) => number[]} */
    const doubles = (pointer, count) =>
      pointer ? [...new Float64Array(this.#heap.memory.buffer, pointer >>> 0, count)] : [];
    /** @type {readonly string[]} */
    const names = this.#variant.metrics;
    const values = doubles(metrics, names.length).map((value, i) => [names[i], value]);
    return this.#listener({
      event: isEvaluation ? "eval" : "train",
      step,
      loss,
      metrics: Object.fromEntries(values),
      rates: doubles(rates, this.#variant.optimizerGroups),
      rows,
      milliseconds,
    });
  }

  /** @param {(note: number) => number} write @param {string} note */
  #takeFile(write, note) {
    this.#call(() => write(this.#heap.putText(note)));
    const bytes = this.#heap.bytes(this.#calls.fileStart(), this.#calls.fileBytes()).slice();
    this.#calls.resizeFile(0);
    return bytes;
  }

  /** @param {() => number} read @param {BufferSource} source */
  #giveFile(read, source) {
    if (!ArrayBuffer.isView(source) && !(source instanceof ArrayBuffer))
      throw new TypeError("a file is given by its bytes, as an ArrayBuffer or a Uint8Array");
    const bytes = ArrayBuffer.isView(source)
      ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength)
      : new Uint8Array(source);
    this.#heap.bytes(this.#heap.reserve(bytes.length, this.#calls.resizeFile)).set(bytes);
    const status = read();
    this.#calls.resizeFile(0);
    this.#check(status);
    return this.#heap.text(this.#calls.fileNote());
  }
}

/** @param {URL} url @returns {Promise<BufferSource>} */
async function readBytes(url) {
  // The name is in a variable so that a bundler for the browser leaves it alone.
  const files = "node:fs/promises";
  if (url.protocol === "file:") return (await import(files)).readFile(url);
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: cannot fetch: status ${response.status}`);
  return response.arrayBuffer();
}

/**
 * Makes a session with freshly initialised state.
 * @param {object} [options]
 * @param {number | bigint} [options.seed]
 * @param {URL | BufferSource} [options.wasm] The module, if it is not beside this script.
 */
export async function load(options = {}) {
  const { seed = 0, wasm = new URL(encodeURIComponent(model.file), import.meta.url) } = options;
  /** @type {{report: Function}} */
  const host = { report: () => {} };
  /** @type {(clock: number, precision: bigint, time: number) => number} */
  const readClock = (_clock, _precision, time) => {
    const { buffer } = /** @type {WebAssembly.Memory} */ (instance.exports.memory);
    new DataView(buffer).setBigUint64(time >>> 0, BigInt(Math.round(performance.now() * 1e6)), true);
    return 0;
  };
  const { instance } = await WebAssembly.instantiate(
    wasm instanceof URL ? await readBytes(wasm) : wasm,
    {
      Math: { exp: Math.exp, log: Math.log, pow: Math.pow },
      tinyc: { report: (/** @type {number[]} */ ...fields) => host.report(...fields) },
      // The C library refers to a few more, which nothing reaches.
      wasi_snapshot_preview1: new Proxy({}, {
        get: (_, name) => (name === "clock_time_get" ? readClock : () => notImplemented),
      }),
    },
  );
  return new Session(instance, host, wholeNumber(seed, "the seed"));
}
