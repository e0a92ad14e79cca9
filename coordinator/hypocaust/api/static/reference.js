// The API's reference, drawn from the coordinator's own OpenAPI description.

import { get } from "./api.js";
import { h } from "./dom.js";
import { card, searchBox, table } from "./parts.js";
import { query } from "./screen.js";

const BOUNDS = {
  minimum: "from",
  maximum: "to",
  maxLength: "characters at most:",
  maxItems: "items at most:",
  pattern: "matching",
};

const nameOf = (ref) => ref.split("/").at(-1);
const prose = (text = "") => text.split("`").map((part, place) => (place % 2 ? h("code", part) : part));

export function referenceScreen() {
  const search = searchBox("Find a route", "offset");
  function view(api) {
    const wanted = query.get("find").toLowerCase(),
      groups = new Map();
    for (const [path, methods] of Object.entries(api.paths)) {
      for (const [method, route] of Object.entries(methods)) {
        if (!`${method} ${path} ${route.summary} ${route.description ?? ""}`.toLowerCase().includes(wanted)) continue;
        const tag = route.tags?.[0] ?? "other";
        groups.set(tag, [...(groups.get(tag) ?? []), operation(api, method.toUpperCase(), path, route)]);
      }
    }
    return [
      h("h1", "API reference"),
      h(
        "p",
        prose(
          "Send `Authorization: Bearer TOKEN` with each request. Numbers are integers with their unit in the name, " +
            'and a refusal is `{"detail": "one sentence"}`. ',
        ),
        "Programs can read ",
        h("a", { href: "v1/openapi.json" }, "openapi.json"),
        ".",
      ),
      search(),
      [...groups].map(([tag, routes]) => card(tag[0].toUpperCase() + tag.slice(1), routes)),
      !groups.size && h("p.empty", "No route matches."),
    ];
  }
  return { title: "API reference", load: () => get("v1/openapi.json"), view, still: true };
}

function operation(api, method, path, route) {
  const json = (part) => part?.content?.["application/json"]?.schema;
  const [status, answer] = Object.entries(route.responses).find(([code]) => code.startsWith("2"));
  const parameters = (route.parameters ?? []).map((each) =>
    field(`${each.name} (${each.in})`, each.schema, each.required),
  );
  const body = json(route.requestBody),
    answered = json(answer);
  return h(
    "details.route",
    { key: method + path },
    h("summary", h("code", h("b", method), " ", path), " ", h("span.quiet", route.summary)),
    h("p", prose(route.description)),
    parameters.length > 0 && table(`Parameters of ${method} ${path}`, ["Parameter", "Type", "Notes"], parameters),
    body && [h("h3", `Body: ${type(body)}`), models(api, body)],
    h("h3", `Answer ${status}`, answered && `: ${type(answered)}`),
    answered && models(api, answered),
  );
}

function type(schema) {
  if (schema.$ref) return nameOf(schema.$ref);
  if (schema.anyOf) return schema.anyOf.map(type).join(" or ");
  if (schema.enum) return schema.enum.map((each) => JSON.stringify(each)).join(" or ");
  return schema.items ? `list of ${type(schema.items)}` : (schema.type ?? "any");
}

function field(name, schema, required) {
  const bounded = { ...schema.anyOf?.[0], ...schema };
  const notes = [
    required ? "required" : schema.default != null && `default ${JSON.stringify(schema.default)}`,
    Object.entries(BOUNDS)
      .filter(([key]) => key in bounded)
      .map(([key, word]) => `${word} ${bounded[key]}`)
      .join(" "),
    schema.description,
  ];
  return [h("code", name), type(schema), notes.filter(Boolean).join("; ")];
}

/** A table for each model that the schema leads to. */
function models(api, schema, seen = new Set()) {
  return [...JSON.stringify(schema).matchAll(/"\$ref":"([^"]+)"/g)].map(([, ref]) => {
    const name = nameOf(ref),
      model = api.components.schemas[name];
    if (seen.has(name) || !model?.properties) return null;
    seen.add(name);
    const rows = Object.entries(model.properties).map(([key, each]) => field(key, each, model.required?.includes(key)));
    return [
      model.description && h("p.quiet", prose(model.description)),
      table(name, [name, "Type", "Notes"], rows),
      models(api, model.properties, seen),
    ];
  });
}
