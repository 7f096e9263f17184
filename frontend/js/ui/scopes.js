// Choosing a scope. The choice lives in the address, as skill, workflow and environment.

import { h } from "./dom.js";
import { capital, scopeName } from "./format.js";
import { field, select } from "./forms.js";

const MOST_PAGES = 5;
export const ANY_SCOPE = { skill: null, workflow: null, environment: null };

export const scopeIn = ({ skill, workflow, environment }) => ({ skill, workflow, environment });
export const isWhole = (scope) => Object.values(scope).every(Boolean);
export const scopeValue = (scope) => JSON.stringify(scopeIn(scope));

/** The most recently used first. */
export async function allScopes(api) {
  const found = [];
  for (let pages = 0, cursor; pages < MOST_PAGES && cursor !== null; pages++) {
    const page = await api.get("/v1/scopes", { limit: 200, cursor });
    found.push(...page.items);
    cursor = page.next_cursor;
  }
  return found.sort((a, b) => new Date(b.last_run_at) - new Date(a.last_run_at));
}

/** Its value is the scope as JSON. A chosen scope that is not listed is added. */
export function scopeSelect(attributes, scopes, chosen, first = []) {
  const listed = scopes.map(({ scope }) => [scopeValue(scope), scopeName(scope)]);
  const options = new Map([...first, ...listed.sort((a, b) => a[1].localeCompare(b[1]))]);
  const value = Object.values(chosen).some(Boolean) ? scopeValue(chosen) : "{}";
  if (!options.has(value)) options.set(value, scopeName(chosen));
  return select(attributes, [...options], value);
}

export function scopeFilter(ctx, scopes, chosen = scopeIn(ctx.query), first = [["{}", "All scopes"]]) {
  const onchange = ({ target }) => ctx.go(ctx.here({ ...ANY_SCOPE, ...JSON.parse(target.value) }));
  return scopeSelect({ id: "filter-scope", "aria-label": "Scope", onchange }, scopes, chosen, first);
}

/** The scope in the address, or else the one used last. */
export const oneScope = (ctx, scopes) =>
  isWhole(scopeIn(ctx.query)) ? scopeIn(ctx.query) : scopes[0]?.scope;

export const scopeLabel = (scope) =>
  h("span.scope", { title: "Skill / workflow / environment" }, scopeName(scope));

/** A known scope, or on purpose a new one. `chosenScope` reads it from a form's values. */
export function scopeChooser(scopes, chosen = scopes[0]?.scope, suggested = {}) {
  const name = (part) =>
    field(capital(part), h("input", { name: part, value: suggested[part], required: true, maxlength: 200 }));
  const names = h("fieldset", h("div.fields", Object.keys(ANY_SCOPE).map(name)));
  const offerNames = () => (names.hidden = names.disabled = known.value !== "{}");
  const known = scopeSelect({ name: "scope", onchange: offerNames }, scopes, chosen ?? {}, [
    ["{}", "A new scope…"],
  ]);
  offerNames();
  return [field("Scope", known), names];
}

export function chosenScope({ scope, skill, workflow, environment }) {
  if (scope !== "{}") return JSON.parse(scope);
  return { skill: skill.trim(), workflow: workflow.trim(), environment: environment.trim() };
}
