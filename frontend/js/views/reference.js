// The API reference, drawn from the server's own OpenAPI document.

import { disclosure, h } from "../ui/dom.js";
import { card, facts, pageHead } from "../ui/parts.js";

const FIRST_TAGS = ["Runs", "Memory", "Investigations"];

export default async function reference(ctx) {
  const api = await ctx.api.get("/openapi.json");
  const schemas = reader(api.components.schemas);
  const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method })),
  );
  operations.sort((a, b) => a.path.localeCompare(b.path));
  const tagOf = (operation) => operation.tags?.[0] ?? "Other";
  const group = (tag) =>
    card(
      { title: tag, flush: true },
      operations.filter((each) => tagOf(each) === tag).map((each) => operationRow(each, schemas)),
    );
  const errors = Object.entries(operations[0].responses).filter(([status]) => status >= 400);
  return [
    pageHead(
      "API reference",
      ["JSON, with the header ", h("code", "Authorization: Bearer KEY"), `. Version ${api.info.version}.`],
      h("a.button", { href: "/openapi.json", target: "_blank" }, "openapi.json"),
    ),
    [...new Set([...FIRST_TAGS, ...operations.map(tagOf)])].map(group),
    card(
      {
        title: "Errors",
        hint: 'Each is {"error": CODE, "message"}. The message names the field and the fix.',
      },
      facts(errors.map(([status, { description }]) => [status, description])),
    ),
  ];
}

function operationRow(operation, schemas) {
  const summary = [
    h(`span.method.${operation.method === "get" ? "good" : "memory"}`, operation.method.toUpperCase()),
    h("code.plain", operation.path),
    h("span.hint", operation.summary),
  ];
  const part = (title, body) => body && h("div.stack.tight", h("h3", title), body);
  const json = (message) => schemas.fields(message?.content?.["application/json"]?.schema);
  const parameter = (each) =>
    schemas.line(each.name, { description: each.description, ...each.schema }, each.required);
  const answers = Object.entries(operation.responses).filter(([status]) => status < 300);
  return disclosure("details.operation", summary, () =>
    h(
      "div.stack",
      operation.description &&
        operation.description !== operation.summary &&
        h("p.lead", operation.description),
      operation.security?.length === 0 && h("p.lead", "It needs no key."),
      part(
        "Parameters",
        operation.parameters?.length ? h("ul.schema", operation.parameters.map(parameter)) : null,
      ),
      part("Body", json(operation.requestBody)),
      answers.map(([status, answer]) =>
        part(`Answer ${status}`, json(answer) ?? h("p.lead", answer.description)),
      ),
    ),
  );
}

function reader(named) {
  const resolved = (schema) => (schema.$ref ? named[schema.$ref.split("/").at(-1)] : schema);
  const choices = (schema) => schema.anyOf ?? schema.oneOf ?? schema.allOf;

  function typeName(given) {
    const schema = resolved(given);
    const values = schema.enum ?? ("const" in schema ? [schema.const] : null);
    if (values) return values.map((value) => JSON.stringify(value)).join(" | ");
    if (choices(schema)) return choices(schema).map(typeName).join(" | ");
    return schema.type === "array"
      ? `list of ${typeName(schema.items ?? {})}`
      : (schema.format ?? schema.type ?? "any");
  }

  /** The object that a schema is, may be, or lists. */
  function objectIn(given) {
    const schema = resolved(given);
    return schema.properties
      ? schema
      : (choices(schema) ?? (schema.items ? [schema.items] : [])).map(objectIn).find(Boolean);
  }

  function line(name, schema, required) {
    const preset = schema.default == null ? "" : `, default ${JSON.stringify(schema.default)}`;
    const head = [
      h("code.plain", h("b", name)),
      h("span.hint", typeName(schema) + (required ? "" : ", optional") + preset),
    ];
    const nested = objectIn(schema) && disclosure("details.more", `Fields of ${name}`, () => fields(schema));
    return h("li", h("p.row", head), schema.description && h("p.detail", schema.description), nested);
  }

  function fields(schema) {
    const { properties, required = [] } = (schema && objectIn(schema)) ?? {};
    if (!properties) return null;
    return h(
      "ul.schema",
      Object.entries(properties).map(([name, each]) => line(name, each, required.includes(name))),
    );
  }

  return { line, fields };
}
