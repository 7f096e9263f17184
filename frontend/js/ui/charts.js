// Charts in SVG. Positions are percentages, so a chart fits its box and its text keeps its size.

import { disclosure, fill, h, svg } from "./dom.js";
import { table } from "./parts.js";

export const at = (share) => `${(Math.min(1, Math.max(0, share || 0)) * 100).toFixed(3)}%`;

export const bar = (share, tone = "plain") =>
  svg(
    "svg.bar",
    { "aria-hidden": "true" },
    svg("rect.track", { width: "100%", height: "100%", rx: 3 }),
    svg(`rect.mark.${tone}`, { width: at(share), height: "100%", rx: 3 }),
  );

export function similarityMeter(similarity, threshold, tone = "memory") {
  const passes = similarity >= threshold;
  const label = `Similarity ${similarity.toFixed(2)}, ${passes ? "over" : "under"} the threshold of ${threshold.toFixed(2)}`;
  const picture = svg(
    "svg",
    { role: "img", "aria-label": label, height: 34, width: "100%" },
    svg("rect.track", { y: 5, width: "100%", height: 8, rx: 4 }),
    svg(`rect.mark.${tone}`, { y: 5, width: at(similarity), height: 8, rx: 4 }),
    svg("line.threshold", { x1: at(threshold), x2: at(threshold), y1: 0, y2: 18 }),
    svg("text", { x: at(threshold), y: 31, "text-anchor": "middle" }, `threshold ${threshold.toFixed(2)}`),
  );
  return h("div.meter", h("p", h("b", similarity.toFixed(2)), h("span.hint", "similarity")), picture);
}

/** A top for the axis that divides into four round steps. */
function roundTop(most, smallestStep) {
  const rough = Math.max(most / 4, smallestStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  return 4 * power * [1, 2, 3, 5, 10].find((step) => step * power >= rough);
}

/** Stacked columns. A series is { name, tone, value(point) }, and `label(point, long)` names a point. */
export function columns({ title, points, series, label, format, smallestStep = 1 }) {
  const total = (point) => series.reduce((sum, each) => sum + each.value(point), 0);
  const top = roundTop(Math.max(...points.map(total)), smallestStep);
  const width = 1 / points.length;
  const legend = h("div.legend");

  function read(point) {
    const value = (each) => (point ? each.value(point) : points.reduce((sum, p) => sum + each.value(p), 0));
    const key = (each) => h("span", h(`i.swatch.${each.tone}`), each.name, h("b", format(value(each))));
    fill(legend, series.map(key), h("span.hint.end", point ? label(point, true) : ""));
  }

  function column(point, index) {
    let reached = 0;
    const marks = series.map(({ tone, value }) => {
      const height = value(point) / top;
      reached += height;
      const place = {
        x: at((index + 0.14) * width),
        width: at(0.72 * width),
        y: at(1 - reached),
        height: at(height),
      };
      return height > 0 && svg(`rect.mark.${tone}`, { ...place, rx: 1.5 });
    });
    const lane = svg("rect.lane", { x: at(index * width), width: at(width), height: "100%" });
    return svg("g", { onpointerenter: () => read(point) }, lane, marks);
  }

  const grid = [0, 0.25, 0.5, 0.75, 1].map((share) => [
    svg("line.grid", { x1: 0, x2: "100%", y1: at(1 - share), y2: at(1 - share) }),
    svg("text", { x: -8, y: at(1 - share), dy: 4, "text-anchor": "end" }, format(top * share)),
  ]);
  const ticks = [
    [0, "start"],
    [0.5, "middle"],
    [1, "end"],
  ].map(([share, anchor]) => {
    const point = points[Math.round(share * (points.length - 1))];
    return svg("text", { x: at(share), y: "100%", dy: 20, "text-anchor": anchor }, label(point));
  });
  const figures = [
    { title: "From", kind: "main", cell: (point) => label(point, true) },
    ...series.map((each) => ({
      title: each.name,
      kind: "number",
      cell: (point) => format(each.value(point)),
    })),
  ];
  read(null);
  const picture = svg("svg", { role: "img", "aria-label": title, onpointerleave: () => read(null) });
  return h(
    "div.chart",
    legend,
    h("div.plot", fill(picture, grid, points.map(column), ticks)),
    disclosure("details.more", "Show as a table", () => table(title, figures, points.filter(total))),
  );
}
