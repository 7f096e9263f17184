// Who changed what memory may say, and why.

import { h } from "../ui/dom.js";
import { capital, UNKNOWN, words } from "../ui/format.js";
import { card, pageHead, pager, table, time } from "../ui/parts.js";
import { scopeLabel } from "../ui/scopes.js";
import { empty } from "../ui/states.js";

const WITH_A_PAGE = ["lesson", "recipe", "fact", "experience", "note", "run"];

export default async function audit(ctx) {
  const page = await ctx.api.get("/v1/audit", { cursor: ctx.query.cursor });
  function action(entry) {
    const [kind] = entry.action.split("_");
    const text = capital(words(entry.action));
    const title =
      entry.scope && WITH_A_PAGE.includes(kind)
        ? h("a.title", { href: ctx.href(`/${kind}s/${entry.subject_id}`) }, text)
        : h("span.title", text);
    return [title, h("p.clip.detail", entry.subject), entry.scope && h("p.clip", scopeLabel(entry.scope))];
  }
  const by = (entry) => entry.key_name ?? entry.key_id?.slice(0, 8) ?? "Hark, or the database's owner";
  const columns = [
    { title: "Action", kind: "main", cell: action },
    { title: "Reason", kind: "long", cell: (entry) => entry.reason ?? UNKNOWN },
    { title: "By", cell: by },
    { title: "When", kind: "when", cell: (entry) => time(entry.at) },
  ];
  return [
    pageHead("Audit trail", "Decisions about memory, erasures and changes of keys, newest first."),
    card(
      { flush: true },
      page.items.length
        ? table("Audit trail", columns, page.items)
        : empty("audit", "Nothing has been changed", "An invalidation appears here with its reason."),
    ),
    pager(ctx, page),
  ];
}
