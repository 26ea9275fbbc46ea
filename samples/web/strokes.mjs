// Digits as pen strokes. The page makes its own training data, by distorting a few ways to write
// each digit, and turns the visitor's strokes into pixels in the same way.

/** @typedef {[number, number]} Point */
/** @typedef {Point[][]} Drawing Its strokes. The y axis points down. */

export const side = 28;

/**
 * A part of an ellipse, clockwise from the right, in degrees.
 * @type {(x: number, y: number, width: number, height: number, from: number, to: number) => Point[]}
 */
const arc = (x, y, width, height, from, to) =>
  Array.from({ length: 13 }, (_, i) => {
    const angle = ((from + ((to - from) * i) / 12) * Math.PI) / 180;
    return [x + width * Math.cos(angle), y + height * Math.sin(angle)];
  });

/** @type {(...numbers: number[]) => Point[]} */
const line = (...numbers) =>
  Array.from({ length: numbers.length / 2 }, (_, i) => [numbers[2 * i], numbers[2 * i + 1]]);

/** @type {Drawing[][]} For each digit, some ways to write it in a box of 6 by 10. */
const styles = [
  [[arc(3, 5, 3, 5, -90, -450)], [arc(3, 5, 3.8, 5, -70, -440)]],
  [[line(3, 0, 3, 10)], [line(1, 2.5, 3.5, 0, 3.5, 10)], [line(1, 2, 3, 0, 3, 10), line(1, 10, 5, 10)]],
  [
    [[...arc(3, 2.7, 2.8, 2.7, 190, 400), ...line(0, 10, 6, 10)]],
    [[...arc(3, 3, 2.6, 3, 200, 370), ...arc(1.5, 8.5, 1.6, 1.4, 30, 300), ...line(6.5, 10)]],
  ],
  [
    [[...arc(2.8, 2.4, 2.7, 2.4, 210, 450), ...arc(2.8, 7.4, 3.1, 2.6, 270, 510)]],
    [[...line(0.5, 0, 5.5, 0), ...arc(2.8, 7, 3.1, 3, 260, 510)]],
  ],
  [[line(4.5, 10, 4.5, 0, 0, 7, 6.5, 7)], [line(1, 0, 0.3, 5.5, 6, 5.5), line(4.7, 0.5, 4.7, 10)]],
  [
    [[...line(5.5, 0, 1, 0), ...arc(2.8, 7, 3, 3, 230, 510)]],
    [[...arc(3.2, 2.3, 2.6, 2.3, -50, -260), ...arc(2.8, 7.3, 3, 2.7, 270, 510)]],
  ],
  [
    [[...arc(4, 7, 4, 7, 280, 180), ...arc(3, 7.2, 3, 2.8, 180, -170)]],
    [[...line(4.5, 0), ...arc(3, 7.4, 2.7, 2.6, 210, -150)]],
  ],
  [[line(0, 0, 6, 0, 2, 10)], [line(0, 0, 6, 0, 2.5, 10), line(2, 5, 6.3, 5)], [line(0, 2, 0, 0, 6, 0, 4, 10)]],
  [
    [arc(3, 2.3, 2.4, 2.3, 90, 450), arc(3, 7.3, 3, 2.7, -90, 270)],
    [[...arc(3, 2.2, 2.5, 2.2, 30, -210), ...arc(3, 7.8, 2.7, 2.2, -30, 210), ...line(5.2, 3.3)]],
  ],
  [
    [[...arc(3, 2.8, 2.8, 2.8, 0, -360), ...line(5, 10)]],
    [[...arc(3, 2.9, 3, 2.9, 0, -360), ...arc(2.6, 6, 3.4, 4, 0, 130)]],
  ],
];

/** @param {number} reach */
const around = (reach) => (2 * Math.random() - 1) * reach;

/**
 * Leans, turns, stretches and bends a drawing, as a hand would.
 * @param {Drawing} drawing @returns {Drawing}
 */
function distort(drawing) {
  const [lean, turn, stretch] = [around(0.3), around(0.2), Math.exp(around(0.35))];
  const [across, down, ...phases] = [around(0.7), around(0.7), around(Math.PI), around(Math.PI)];
  return drawing.map((stroke) =>
    stroke.map(([x, y]) => [
      stretch * x + lean * y + across * Math.sin(0.6 * y + phases[0]) + around(0.2),
      y + turn * x + down * Math.sin(0.5 * (x + y) + phases[1]) + around(0.2),
    ]),
  );
}

/**
 * Scales a drawing to 20 pixels, and draws it in the middle of a picture.
 * @param {Drawing} drawing @param {number} [penWidth]
 */
export function rasterize(drawing, penWidth = 2.2) {
  const [xs, ys] = [0, 1].map((axis) => drawing.flat().map((point) => point[axis]));
  const [left, right, top, bottom] = [xs, ys].flatMap((all) => [Math.min(...all), Math.max(...all)]);
  const scale = 20 / (Math.max(right - left, bottom - top) || 1);
  const pixels = new Float32Array(side * side);
  for (const stroke of drawing) {
    const points = stroke.map(([x, y]) => [
      (x - (left + right) / 2) * scale + side / 2,
      (y - (top + bottom) / 2) * scale + side / 2,
    ]);
    points.forEach(([x0, y0], i) => {
      const [x1, y1] = points[i + 1] ?? points[i];
      const [dx, dy] = [x1 - x0, y1 - y0];
      for (let y = Math.floor(Math.min(y0, y1)) - 2; y < Math.max(y0, y1) + 2; ++y)
        for (let x = Math.floor(Math.min(x0, x1)) - 2; x < Math.max(x0, x1) + 2; ++x) {
          const along = ((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1);
          const nearest = Math.max(0, Math.min(1, along));
          const distance = Math.hypot(x - x0 - nearest * dx, y - y0 - nearest * dy);
          const ink = Math.min(1, penWidth / 2 + 0.5 - distance);
          pixels[y * side + x] = Math.max(pixels[y * side + x], ink);
        }
    });
  }
  return pixels;
}

/** @param {number} rows */
export function makeExamples(rows) {
  const label = Array.from({ length: rows }, (_, row) => row % 10);
  const image = new Float32Array(rows * side * side);
  label.forEach((digit, row) => {
    const style = styles[digit][Math.floor(Math.random() * styles[digit].length)];
    image.set(rasterize(distort(style), 2.2 + around(0.7)), row * side * side);
  });
  return { image, label };
}
