// Where this tab has been, so that a link back to a listing finds its scope, search, filters and page.

import { keep, recalled } from "./storage.js";

const SCOPED = ["overview", "runs", "impact", "memories", "recall"];
const scopeOf = ({ skill, workflow, environment }) => ({ skill, workflow, environment });
const visited = (ctx) => JSON.parse(recalled("places") ?? "{}")[ctx.workspace?.id] ?? { queries: {} };

export function notePlace(ctx) {
  if (!ctx.workspace || !SCOPED.includes(ctx.view)) return;
  const queries = { ...visited(ctx).queries, [ctx.path]: ctx.query };
  const place = { scope: scopeOf(ctx.query), last: ctx.path, queries };
  keep("places", JSON.stringify({ [ctx.workspace.id]: place }), { lasting: false });
}

/** The listing as it was left, in the scope chosen last. Another scope begins at the first page. */
export function placeHref(ctx, path) {
  const { scope = {}, queries } = visited(ctx);
  const left = queries[path] ?? {};
  const same = JSON.stringify(scopeOf(left)) === JSON.stringify(scope);
  return ctx.href(path, { ...left, ...scopeOf(scope), cursor: same ? left.cursor : null });
}

export const lastListing = (ctx) => visited(ctx).last;
