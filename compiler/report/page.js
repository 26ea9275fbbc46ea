"use strict";
// Names from the model reach the page only as text nodes and attribute values, never as markup.

const byId = (id) => document.getElementById(id);
const facts = JSON.parse(byId("facts").textContent);

/** What is on show: a function, the node that filters it, its open kernel, and their order. */
const view = { function: null, node: null, kernel: null, column: null };

//===-- Elements and numbers ----------------------------------------------------------------===//

function fillIn(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== null) element.setAttribute(name, value);
  }
  for (const child of children.flat()) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) =>
  fillIn(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fillIn(document.createElementNS(byId("memory").namespaceURI, tag), attributes, children);

function show(id, children) {
  byId(id).replaceChildren();
  fillIn(byId(id), {}, children);
}

function scaled(number, base, units) {
  let unit = 0;
  for (; number >= 1000 && unit + 1 < units.length; ++unit) number /= base;
  return `${Number(number.toPrecision(3))} ${units[unit]}`.trim();
}
const count = (number) => scaled(number, 1000, ["", "k", "M", "G", "T", "P"]);
const bytes = (number) => scaled(number, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const most = (items, of) => items.reduce((top, item) => Math.max(top, of(item)), 0);
const points = (nest) => [...nest.parallel, ...nest.reducing].reduce((a, b) => a * b, 1);

function loopsOf(nest) {
  const parallel = nest.parallel.join("×") || "1";
  return nest.reducing.length ? `${parallel} over ${nest.reducing.join("×")}` : parallel;
}

//===-- What is picked ----------------------------------------------------------------------===//

/** Gradients and updates have names of their own, but belong to a node of the graph. */
const updaters = new Map(Object.values(facts.graphs).flat().flatMap((node) =>
  node.state.map((state) => [`${state}.update`, node.name])));
const ownerOf = (name) => updaters.get(name) ?? name.replace(/^(?:grad\()+(.*?)\)+$/s, "$1");

function isListed(kernel) {
  if (view.node !== null) return kernel.nodes.some((name) => ownerOf(name) === view.node);
  const wanted = byId("filter").value.toLowerCase();
  return !wanted || kernel.nodes.some((name) => name.toLowerCase().includes(wanted));
}

function pickFunction(picked) {
  Object.assign(view, { function: picked, kernel: null });
  drawHeader();
  drawGraph();
  pickNode(null);
}

function pickNode(name) {
  Object.assign(view, { node: name, kernel: null });
  byId("filter").value = name ?? "";
  refresh();
}

function pickKernel(kernel) {
  if (kernel && !isListed(kernel)) pickNode(null);
  view.kernel = kernel;
  refresh();
  document.querySelector(".details")?.scrollIntoView({ block: "nearest" });
  for (const picked of [".kernel.picked", ".node.picked"])
    document.querySelector(picked)?.scrollIntoView({ block: "nearest" });
}

function refresh() {
  const names = view.kernel?.nodes.map(ownerOf) ?? [view.node];
  for (const row of byId("nodes").children)
    row.classList.toggle("picked", names.includes(row.dataset.name));
  drawMemory();
  drawKernels();
}

//===-- The header --------------------------------------------------------------------------===//

function drawHeader() {
  const { kernels, batch, workspace } = view.function;
  const tab = (each) =>
    html("button", { "aria-pressed": each === view.function, onclick: () => pickFunction(each) },
         each.kind);
  show("functions", facts.functions.map(tab));
  const totals = {
    "Batch": batch,
    "Kernels": kernels.length,
    "Loop nests": sum(kernels, (kernel) => kernel.nests.length),
    "FLOPs": count(sum(kernels, (kernel) => kernel.flops)),
    "Read and written": bytes(sum(kernels, (kernel) => kernel.bytes)),
    "Workspace": bytes(workspace),
    "Without reuse": bytes(sum(view.function.tensors, (tensor) => tensor.bytes)),
    "Parameters": count(facts.parameters),
    "State": bytes(facts.state),
  };
  show("totals", Object.entries(totals).map(([name, value]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, value))));
}

//===-- The memory plan ---------------------------------------------------------------------===//

/** Round values from 0 to `limit`, at most `wanted` steps apart. */
function ticks(limit, wanted, factors) {
  let step = 1;
  for (let turn = 0; step * wanted < limit; ++turn) step *= factors[turn % factors.length];
  return Array.from({ length: Math.floor(limit / step) + 1 }, (_, index) => index * step);
}

function liveBytes({ kernels, tensors }) {
  const changes = new Array(kernels.length + 1).fill(0);
  for (const tensor of tensors) {
    changes[tensor.first] += tensor.bytes;
    changes[tensor.last + 1] -= tensor.bytes;
  }
  let live = 0;
  return kernels.map((_, number) => (live += changes[number]));
}

function drawMemory() {
  const { kind, kernels, tensors, workspace, loss } = view.function;
  const { width, height } = byId("memory").getBoundingClientRect();
  const [left, right, top, bottom] = [68, width - 16, 14, height - 24];
  const x = (number) => left + ((right - left) * number) / Math.max(kernels.length, 1);
  const y = (offset) => bottom - ((bottom - top) * offset) / Math.max(workspace, 1);
  const turns = kind === "step" && loss >= 0;
  const phaseOf = ({ first, last }) =>
    !turns || last <= loss ? "forward" : first <= loss ? "saved" : "backward";

  const axes = [
    ...ticks(workspace, 5, [2]).flatMap((offset) => [
      svg("line", { x1: left, x2: right, y1: y(offset), y2: y(offset) }),
      svg("text", { x: left - 6, y: y(offset) + 4, "text-anchor": "end" }, bytes(offset))]),
    ...ticks(kernels.length - 1, width / 80, [2, 2.5, 2]).map((number) =>
      svg("text", { x: x(number + 0.5), y: bottom + 15, "text-anchor": "middle" },
          number || "kernel 0")),
  ];
  const boxes = tensors.map((tensor) => {
    const { first, last, offset, type } = tensor;
    const isLit = view.kernel ? kernels[first] === view.kernel : isListed(kernels[first]);
    const boxHeight = Math.max(y(offset) - y(offset + tensor.bytes), 1);
    return svg("rect",
      { class: `tensor ${phaseOf(tensor)} ${isLit ? "" : "dim"}`,
        x: x(first), y: y(offset) - boxHeight, width: x(last + 1) - x(first), height: boxHeight,
        onclick: () => pickKernel(kernels[first]) },
      svg("title", {}, `${kernels[first].label}\n${type}: ${bytes(tensor.bytes)} at offset ` +
                       `${offset}\nkernels ${first} to ${last}`));
  });
  const steps = liveBytes(view.function).map((live, number) => `V${y(live)}H${x(number + 1)}`);
  const marks = [svg("path", { class: "live", d: `M${left} ${bottom}${steps.join("")}` })];
  if (turns)
    marks.push(svg("line", { class: "loss", x1: x(loss + 1), x2: x(loss + 1), y1: 2, y2: bottom }),
               svg("text", { x: x(loss + 1) + 4, y: 10 }, "loss"));
  if (view.kernel)
    marks.push(svg("rect", { class: "cursor", x: x(view.kernel.number), y: top,
                             width: Math.max(x(1) - x(0), 2), height: bottom - top }));
  show("memory", [axes, boxes, marks]);

  const phases = !turns ? { forward: "tensor" }
    : { forward: "before the loss", saved: "kept across it", backward: "after it" };
  show("legend", Object.entries({ ...phases, live: "bytes in use" })
    .map(([name, meaning]) => html("span", { class: name }, meaning)));
}

//===-- The graph: a node to a row. An edge that skips rows takes a lane beside them --------===//

/** Gives each node with distant users a lane, shortest first so that near edges stay inside. */
function assignLanes(nodes) {
  const spans = nodes.map((_, source) => ({ source, users: [], from: source, to: source }));
  nodes.forEach((node, user) => {
    for (const span of node.inputs.map((input) => spans[input]))
      if (span.source + 1 !== user) {
        span.users.push(user);
        [span.from, span.to] = [Math.min(span.from, user), Math.max(span.to, user)];
      }
  });
  const distant = spans.filter((span) => span.users.length);
  const lanes = [];
  for (const span of distant.sort((a, b) => a.to - a.from - (b.to - b.from))) {
    const isFree = (lane) => lane.every((other) => other.to <= span.from || span.to <= other.from);
    span.lane = lanes.findIndex(isFree);
    if (span.lane < 0) span.lane = lanes.push([]) - 1;
    lanes[span.lane].push(span);
  }
  return { spans: distant, laneCount: lanes.length };
}

function drawGraph() {
  const trains = ["step", "update", "init"].includes(view.function.kind);
  const nodes = (trains && facts.graphs.step) || facts.graphs.evaluate || [];
  const { spans, laneCount } = assignLanes(nodes);
  const rowHeight = 24;
  const laneWidth = Math.min(12, 140 / (laneCount + 1));
  const spine = 16 + laneCount * laneWidth;
  const y = (row) => (row + 0.5) * rowHeight;

  const edges = nodes.flatMap((node, row) =>
    node.inputs.includes(row - 1) ? [`M${spine} ${y(row - 1)}V${y(row)}`] : []);
  for (const { source, users, lane } of spans)
    for (const user of users) {
      const side = spine - (lane + 1) * laneWidth;
      const bend = (Math.sign(user - source) * rowHeight) / 2;
      edges.push(`M${spine} ${y(source)}Q${side} ${y(source)} ${side} ${y(source) + bend}` +
                 `V${y(user) - bend}Q${side} ${y(user)} ${spine} ${y(user)}`);
    }
  const dots = nodes.map((node, row) =>
    svg("circle", { cx: spine, cy: y(row), r: 4, class: node.state.length ? "stateful" : null }));
  fillIn(byId("edges"), { width: spine + 8, height: nodes.length * rowHeight }, []);
  show("edges", [svg("path", { d: edges.join("") }), dots]);

  const summaryOf = ({ name, ops, state, inputs }) =>
    [name, ops.join(", "), inputs.length && `from ${inputs.map((i) => nodes[i].name).join(", ")}`,
     state.length && `with ${state.join(", ")}`].filter(Boolean).join("\n");
  show("nodes", nodes.map((node) =>
    html("button",
      { class: "node", "data-name": node.name, title: summaryOf(node),
        style: `height: ${rowHeight}px; padding-left: ${spine + 14}px`,
        onclick: () => pickNode(view.node === node.name || !node.name ? null : node.name) },
      html("b", {}, node.name), html("span", { class: "faint" }, node.ops.join(", ") || "view"),
      html("code", {}, node.type))));
}

//===-- The kernels -------------------------------------------------------------------------===//

const columns = [
  { title: "#", width: "52px", value: (kernel) => kernel.number, format: String, rises: true },
  { title: "Nodes", width: "auto", text: (kernel) => kernel.label },
  { title: "Loops", width: "27%", text: (kernel) => kernel.loops },
  { title: "FLOPs", width: "84px", value: (kernel) => kernel.flops, format: count, hasBar: true },
  { title: "Bytes", width: "88px", value: (kernel) => kernel.bytes, format: bytes, hasBar: true },
  { title: "FLOP/B", width: "74px", value: (kernel) => kernel.flops / Math.max(kernel.bytes, 1),
    format: (ratio) => ratio.toFixed(1) },
];

function detailsOf({ nests, launch }) {
  const field = (name, value) => (value ? [html("dt", {}, name), html("dd", {}, value)] : []);
  const card = (nest) =>
    html("div", { class: "nest" }, html("b", {}, `${nest.kind} ${loopsOf(nest)}`),
      html("dl", {}, field("nodes", nest.nodes.join(", ")),
           field("writes", nest.results.join(", ")),
           field("schedule", html("code", {}, nest.schedule)),
           field("key", nest.key && html("code", {}, nest.key))));
  const about = !launch ? [] :
    html("p", {}, `${launch.tasks} tasks run these nests ${launch.rounds} times each, ` +
                  `in ${bytes(launch.scratch)} of scratch per thread.`);
  return html("tr", { class: "details" },
              html("td", { colspan: columns.length }, about, nests.map(card)));
}

function drawKernels() {
  const { kernels } = view.function;
  const { value, rises } = view.column;
  const listed = kernels.filter(isListed).sort((a, b) => (value(a) - value(b)) * (rises ? 1 : -1));
  byId("count").textContent =
    listed.length < kernels.length ? `${listed.length} of ${kernels.length}`
                                   : "Pick one to see its nests and schedules.";

  const sortBy = (column) => () => {
    view.column = column;
    drawKernels();
  };
  show("columns", columns.map((column) =>
    html("th", { class: column.value ? "number" : null, style: `width: ${column.width}`,
                 "aria-sort": column !== view.column ? null : rises ? "ascending" : "descending" },
         column.value ? html("button", { title: "Sort", onclick: sortBy(column) }, column.title)
                      : column.title)));

  const largest = columns.map((column) => column.hasBar && most(kernels, column.value));
  const cell = (kernel, column, index) => {
    if (column.text) return html("td", { title: column.text(kernel) }, column.text(kernel));
    const share = largest[index] ? (100 * column.value(kernel)) / largest[index] : 0;
    return html("td", { class: "number", style: `--share: ${share}%` },
                column.format(column.value(kernel)));
  };
  show("rows", listed.map((kernel) => {
    const isOpen = kernel === view.kernel;
    const toggle = () => pickKernel(isOpen ? null : kernel);
    const row = html("tr", { class: isOpen ? "kernel picked" : "kernel", onclick: toggle },
                     columns.map((column, index) => cell(kernel, column, index)));
    return isOpen ? [row, detailsOf(kernel)] : row;
  }));
}

//===-- Start -------------------------------------------------------------------------------===//

for (const { kernels } of facts.functions)
  kernels.forEach((kernel, number) => {
    const { nests } = kernel;
    const largest = nests.reduce((a, b) => (points(b) > points(a) ? b : a));
    kernel.number = number;
    kernel.nodes = [...new Set(nests.flatMap((nest) => nest.nodes))];
    kernel.label = kernel.nodes.join(", ") || "(no node)";
    kernel.loops = (nests.length > 1 ? `${nests.length} nests: ` : "") + loopsOf(largest);
  });

const order = ["step", "update", "evaluate", "predict", "moments", "init"];
facts.functions.sort((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind));
document.title = `${facts.model}: tinyc report`;
byId("model").textContent = facts.model;
byId("origin").textContent = `compiled for ${facts.arch} by tinyc ${facts.version}`;
byId("filter").oninput = () => {
  Object.assign(view, { node: null, kernel: null });
  refresh();
};
window.onresize = drawMemory;
view.column = columns.find((column) => column.title === "FLOPs");
pickFunction(facts.functions[0]);
