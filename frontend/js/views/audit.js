// Who changed what memory may say, and why.

import { h } from "../ui/dom.js";
import { capital, UNKNOWN, words } from "../ui/format.js";
import { card, pageHead, pager, table, time } from "../ui/parts.js";
import { empty } from "../ui/states.js";

const WITH_A_PAGE = ["lesson", "experience", "note", "run"];

export default async function audit(ctx) {
  const [page, keys] = await Promise.all([
    ctx.api.get("/v1/audit", { cursor: ctx.query.cursor }),
    ctx.may("admin") && ctx.api.get("/v1/keys"),
  ]);
  const keyName = (id) => keys.items?.find((key) => key.id === id)?.name ?? id?.slice(0, 8) ?? UNKNOWN;
  function action(entry) {
    const [subject] = entry.action.split("_");
    const text = capital(words(entry.action));
    const title = WITH_A_PAGE.includes(subject)
      ? h("a.title", { href: ctx.href(`/${subject}s/${entry.subject_id}`) }, text)
      : h("span.title", text);
    return [title, h("p.detail", subject === "key" ? keyName(entry.subject_id) : entry.reason)];
  }
  const columns = [
    { title: "Action", kind: "main", cell: action },
    { title: "By key", cell: (entry) => keyName(entry.key_id) },
    { title: "When", kind: "when", cell: (entry) => time(entry.at) },
  ];
  return [
    pageHead("Audit trail", "Invalidations, erasures and changes of keys, newest first."),
    card(
      { flush: true },
      page.items.length
        ? table("Audit trail", columns, page.items)
        : empty("audit", "Nothing has been changed", "An invalidation appears here with its reason."),
    ),
    pager(ctx, page),
  ];
}
