// Which view draws which address. A view's module is fetched when it is first shown.

const ID = "(?<id>[0-9a-fA-F-]{36})";
const MEMORY = "(?<kind>memories|review|lessons|recipes|facts|notes|experiences)";

const IN_ANY_WORKSPACE = [
  ["/runs", "runs"],
  [`/runs/${ID}`, "run"],
  [`/${MEMORY}`, "memories"],
  [`/${MEMORY}/${ID}`, "memory"],
  ["/recall", "recall"],
];

const AREAS = {
  console: [
    ["", "overview"],
    ...IN_ANY_WORKSPACE,
    ...["impact", "investigate", "connect", "keys", "audit", "reference"].map((name) => [`/${name}`, name]),
  ],
  demo: [["", "demo"], ...IN_ANY_WORKSPACE, ["/audit", "audit"]],
  site: [["(/index\\.html)?", "landing"]],
};

/** `view` is null when the area has no such page. */
export function resolve(pathname) {
  const [, area = "site", path] = pathname.match(/^(?:\/(console|demo)(?=\/|$))?(.*?)\/?$/);
  for (const [pattern, view] of AREAS[area]) {
    const found = path.match(`^${pattern}$`);
    if (found) return { area, path, view, params: found.groups ?? {} };
  }
  return { area, path, view: null, params: {} };
}
