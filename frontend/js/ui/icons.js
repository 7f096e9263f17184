import { svg } from "./dom.js";

const RING = "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0";
const PATHS = {
  alert: "M12 4l9 16H3zM12 10v4M12 17v.1",
  arrow: "M5 12h14M13 6l6 6-6 6",
  audit: "M12 3l8 3v6c0 4.5-3.5 7.5-8 9c-4.5-1.5-8-4.5-8-9V6zM9 12l2 2 4-4",
  avoid: `${RING}M5.7 5.7l12.6 12.6`,
  back: "M19 12H5M11 6l-6 6 6 6",
  check: "M5 12.5l4.5 4.5L19 7.5",
  clock: `${RING}M12 7v5l3 2`,
  connect: "M9 3v5M15 3v5M6 8h12v4a6 6 0 0 1-12 0zM12 18v3",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  cross: "M6 6l12 12M18 6L6 18",
  experiences: "M12 3l9 5-9 5-9-5zM3 12.5l9 5 9-5M3 16.5l9 5 9-5",
  facts: "M4 5h16v11H10l-4 4v-4H4zM8 9h8M8 12.5h5",
  impact: "M3 17l6-6 4 4 8-8M15 7h6v6",
  info: `${RING}M12 11v5M12 8v.1`,
  investigate: "M7 4.5v15l12-7.5z",
  keys: "M3 15.5a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0M11 12l9-9M16 7l3 3",
  lessons: "M9 18h6M10 21h4M9 15c0-2-3-3-3-6a6 6 0 0 1 12 0c0 3-3 4-3 6z",
  link: "M10 14a4 4 0 0 0 6 0l3-3a4 4 0 0 0-6-6l-1 1M14 10a4 4 0 0 0-6 0l-3 3a4 4 0 0 0 6 6l1-1",
  logo: "M5.5 12h.1M11 7a7.5 7.5 0 0 1 0 10M16 3.5a13 13 0 0 1 0 17",
  memories: "M5 6c0-3 14-3 14 0s-14 3-14 0v12c0 3 14 3 14 0V6M5 12c0 3 14 3 14 0",
  menu: "M4 7h16M4 12h16M4 17h16",
  notes: "M5 4h14v11l-5 5H5zM14 20v-5h5M9 9h6M9 12.5h3",
  out: "M10 4H5v16h5M10 12h11M17 8l4 4-4 4",
  overview: "M4 4h7v9H4zM15 4h5v5h-5zM15 13h5v7h-5zM4 17h7v3H4z",
  pause: "M9 5v14M15 5v14",
  recall: "M4 11a7 7 0 1 0 14 0a7 7 0 1 0-14 0M16 16l5 5",
  recipes: "M3 5h18v14H3zM7 10l3 2.5L7 15M13 15h4",
  recovery: "M5 4v7a4 4 0 0 0 4 4h11M15 10l5 5-5 5",
  reference: "M8 7l-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14",
  review: "M4 13l3-8h10l3 8v6H4zM4 13h5l1 2h4l1-2h5",
  runs: "M9 6h11M9 12h11M9 18h11M4 6h.5M4 12h.5M4 18h.5",
  theme: `${RING}M12 3v18M12 8h8M12 12h9M12 16h8`,
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
