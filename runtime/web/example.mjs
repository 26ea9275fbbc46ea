// A description such as the compiler writes, against which session.mjs is type-checked.

export const model = /** @type {const} */ ({
  name: "example",
  file: "example.wasm",
  variants: [
    {
      inputs: [{ name: "x", dtype: "f32", shape: [3], perRow: true, uses: 7 }],
      outputs: [{ name: "y", dtype: "f32", shape: [1, 2], perRow: true, uses: 0 }],
      state: [{ name: "y.weight", dtype: "f32", shape: [2, 3] }],
      metrics: ["accuracy"],
      optimizerGroups: 1,
      stepRows: 8,
    },
  ],
});
