// Renders the OpenAPI document in this page. Text reaches the page only as text nodes.

const spec = JSON.parse(document.getElementById("document").textContent);
const { docs, link } = document.body.dataset;
// A proxy may serve the app under a prefix.
const base = location.origin + (location.pathname.endsWith(docs) ? location.pathname.slice(0, -docs.length) : "");
const itemKey = "x-oai-itemSchema";
const mostShown = 100_000; // characters of a response

function el(tag, props, ...children) {
  const node = Object.assign(document.createElement(tag), props);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}
const span = (className, text) => el("span", { className }, text);
const paragraph = (text) => text && el("p", {}, text);
const labelled = (name, control) => el("label", {}, el("code", {}, name), control);

// Schemas

const refName = (schema) => schema.$ref?.split("/").pop();
const resolve = (schema) => (schema.$ref ? { ...spec.components.schemas[refName(schema)], ...schema } : schema);
// Where anyOf only adds null or an empty value, its first choice is the one that matters.
const primary = (schema) => resolve(schema.anyOf ? { ...schema.anyOf[0], ...schema } : schema);
const typeOf = (schema) => [primary(schema).type].flat()[0];

function typeName(schema) {
  if (schema.$ref) return refName(schema);
  if (schema.contentSchema) return `${typeName(schema.contentSchema)} as JSON`;
  if (!schema.type) return [...new Set(schema.anyOf?.map(typeName) ?? ["any"])].join(" or ");
  return [schema.type].flat().map((type) => {
    if (type === "array" && schema.items) return `array of ${typeName(schema.items)}`;
    if (type === "object" && schema.additionalProperties) return `map of ${typeName(schema.additionalProperties)}`;
    return type;
  }).join(" or ");
}

const keywords = {
  format: "", minimum: "≥ ", maximum: "≤ ", exclusiveMinimum: "> ", exclusiveMaximum: "< ", pattern: "matches ",
  minLength: "length ≥ ", maxLength: "length ≤ ", minItems: "items ≥ ", maxItems: "items ≤ ",
  minProperties: "members ≥ ", maxProperties: "members ≤ ", contentEncoding: "",
};

function limits(schema) {
  const all = Object.entries(keywords).filter(([key]) => key in schema).map(([key, words]) => words + schema[key]);
  const nested = (prefix, inner) => inner && limits(inner) && all.push(prefix + limits(inner));
  if (schema.enum) all.push(`one of ${schema.enum.map((value) => JSON.stringify(value)).join(", ")}`);
  if ("const" in schema) all.push(JSON.stringify(schema.const));
  if (schema.uniqueItems) all.push("no duplicates");
  nested("not ", schema.not);
  schema.allOf?.forEach((part) => nested("", part));
  all.push(schema.anyOf?.map(limits).filter(Boolean).join("; or "));
  nested("each: ", schema.items ?? schema.additionalProperties);
  nested("names: ", schema.propertyNames);
  if ("default" in schema) all.push(`default ${JSON.stringify(schema.default)}`);
  return all.filter(Boolean).join(", ");
}

// members lists what is inside a schema, down to any component that is already being listed.
function members(schema, outer = []) {
  if (schema.$ref) return outer.includes(schema.$ref) ? null : members(spec.components.schemas[refName(schema)], [...outer, schema.$ref]);
  const inner = schema.items ?? schema.additionalProperties ?? schema.contentSchema;
  if (inner) return members(inner, outer);
  if (!schema.properties) return schema.anyOf?.map((choice) => members(choice, outer));
  const list = () => el("ul", { className: "fields" }, Object.entries(schema.properties)
    .map(([name, property]) => fieldItem(name, property, schema.required?.includes(name), outer)));
  if (outer.length < 3) return list();
  // Types that refer to each other could fill any page, so the deeper ones wait for a click.
  const more = el("details", {}, el("summary", { className: "faint" }, "members"));
  more.addEventListener("toggle", () => more.append(list()), { once: true });
  return more;
}

function fieldItem(name, schema, required, outer, where) {
  return el("li", {}, el("code", { className: "name" }, name), " ",
    span("faint", [where, typeName(schema), limits(schema)].filter(Boolean).join(" · ")), " ",
    required && span("required", "required"), paragraph(schema.description), members(schema, outer));
}

function contentView(content = {}) {
  const shown = new Set();
  return Object.entries(content).map(([media, { schema, [itemKey]: item }]) => {
    const inside = item ?? schema?.items ?? schema ?? {};
    const isNew = !shown.has(JSON.stringify(inside));
    shown.add(JSON.stringify(inside));
    const kind = item ? `a stream of ${typeName(item)}` : schema && typeName(schema);
    return el("div", {}, el("code", {}, media), " ", span("faint", kind), isNew && members(inside));
  });
}

const samples = { email: "ada@example.com", uri: "https://example.com/", "date-time": "2030-05-17T09:30:00Z", uuid: "123e4567-e89b-42d3-a456-426614174000", ipv4: "192.0.2.1", ipv6: "2001:db8::1" };

// sample makes a value to start from: what is required, and what has an example.
function sample(given, depth = 0) {
  const schema = primary(given);
  const stated = schema.examples?.[0] ?? schema.default ?? schema.const ?? schema.enum?.[0];
  if (stated !== undefined || depth > 8) return stated ?? null;
  switch (typeOf(given)) {
    case "object":
      return Object.fromEntries(Object.entries(schema.properties ?? {})
        .filter(([name, property]) => schema.required?.includes(name) || property.examples || (!schema.required && depth === 0))
        .map(([name, property]) => [name, sample(property, depth + 1)]));
    case "array":
      return [sample(schema.items ?? {}, depth + 1)];
    case "string":
      return samples[schema.format] ?? "text".padEnd(Math.min(schema.minLength ?? 0, 80), "x").slice(0, schema.maxLength);
    case "integer":
    case "number":
      return Math.min(Math.max(1, schema.minimum ?? 1, (schema.exclusiveMinimum ?? 0) + 1), schema.maximum ?? Infinity, (schema.exclusiveMaximum ?? Infinity) - 1);
    case "boolean":
      return true;
    default:
      return null;
  }
}

function sampleBody(media, { schema, [itemKey]: item }) {
  if (!item) return JSON.stringify(sample(schema), null, 2);
  const row = sample(item);
  if (media !== "text/csv") return `${JSON.stringify(row)}\n`;
  const cell = (value) => `"${(typeof value === "string" ? value : JSON.stringify(value)).replaceAll('"', '""')}"`;
  const columns = Object.keys(primary(item).properties ?? {});
  return `${columns.map(cell)}\n${columns.map((name) => (name in row ? cell(row[name]) : ""))}\n`;
}

// Requests

const credentials = {
  header: el("input", { type: "password", autocomplete: "off" }),
  token: el("input", { type: "password", autocomplete: "off" }),
  user: el("input", { autocomplete: "off" }),
  password: el("input", { type: "password", autocomplete: "off" }),
};
const schemeOf = (op) => Object.keys(op.security?.[0] ?? {})[0];
const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function control(name, where, schema, required) {
  const isList = typeOf(schema) === "array";
  const isFile = primary(isList ? schema.items : schema).format === "binary";
  const input = el("input", isFile ? { type: "file", multiple: isList } : { placeholder: isList ? "separated by commas" : String(schema.default ?? "") });
  if (!isFile && (required || schema.examples)) input.value = sample(schema);
  const values = () => (isFile ? [...input.files] : (isList ? input.value.split(/\s*,\s*/) : [input.value]).filter(Boolean));
  return { name, where, values, node: labelled(name, input) };
}

function choice(options) {
  return el("select", {}, options.map((option) => el("option", {}, option)));
}

// compose returns a request both as arguments for fetch and as a curl command.
function compose(op, controls, { accept, media, text }) {
  const headers = [], query = new URLSearchParams(), fields = [], curl = [];
  let path = op.path, body;
  for (const { name, where, values } of controls) {
    if (where === "path") path = path.replace(`{${name}}`, () => encodeURIComponent(values()[0] ?? ""));
    for (const value of values()) {
      if (where === "query") query.append(name, value);
      if (where === "header") headers.push([name, value]);
      if (where === "form") fields.push([name, value]);
    }
  }
  if (accept) headers.push(["Accept", accept]);
  if (text !== undefined) headers.push(["Content-Type", media]);
  curl.push(...headers.map((header) => `-H ${quote(header.join(": "))}`));
  if (schemeOf(op) === "bearer") {
    curl.push('-H "Authorization: Bearer $TOKEN"');
    if (credentials.token.value) headers.push(["Authorization", `Bearer ${credentials.token.value.trim()}`]);
  } else if (schemeOf(op) === "header") {
    curl.push('-H "Authorization: $AUTHORIZATION"');
    if (credentials.header.value) headers.push(["Authorization", credentials.header.value.trim()]);
  } else if (schemeOf(op) === "basic") {
    const bytes = new TextEncoder().encode(`${credentials.user.value}:${credentials.password.value}`);
    curl.push(`-u ${quote(credentials.user.value || "user")}`);
    headers.push(["Authorization", `Basic ${btoa(String.fromCharCode(...bytes))}`]);
  }
  if (text !== undefined) {
    body = text;
    curl.push(`--data-raw ${quote(text)}`);
  } else if (fields.length > 0) {
    body = new FormData();
    for (const [name, value] of fields) {
      body.append(name, value);
      curl.push(value instanceof File ? `-F ${quote(`${name}=@${JSON.stringify(value.name)}`)}` : `--form-string ${quote(`${name}=${value}`)}`);
    }
  }
  const url = base + path + (query.size > 0 ? `?${query}` : "");
  const verb = { GET: accept === "text/event-stream" ? "-N " : "", HEAD: "-I " }[op.method] ?? `-X ${op.method} `;
  // With credentials of its own, a browser would answer a 401 with a dialog.
  const init = { method: op.method, headers, body, redirect: "manual", credentials: schemeOf(op) ? "omit" : "same-origin" };
  return { url, init, curl: [`curl ${verb}${quote(url)}`, ...curl].join(" \\\n  ") };
}

// indent lays JSON out without parsing it, which would round long numbers.
function indent(json) {
  let depth = 0;
  const line = () => `\n${"  ".repeat(depth)}`;
  return json.replace(/"(?:[^"\\]|\\.)*"|\{\}|\[\]|[{}[\],:]/g, (token) => {
    if (token === "{" || token === "[") return depth++, token + line();
    if (token === "}" || token === "]") return (depth = Math.max(depth - 1, 0)), line() + token;
    return { ",": `,${line()}`, ":": ": " }[token] ?? token;
  });
}

async function send({ url, init }, signal, status, output) {
  const response = await fetch(url, { ...init, signal });
  if (response.type === "opaqueredirect") {
    status.textContent = "A redirect. A browser hides where it leads; curl -i shows it.";
    return;
  }
  status.className = response.ok ? "good" : "bad";
  status.textContent = `${response.status} ${response.statusText}`;
  const head = [...response.headers].map((header) => `${header.join(": ")}\n`).join("");
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  output.textContent = head;
  for (let piece; reader && !(piece = await reader.read()).done;) {
    text += piece.value;
    output.textContent = `${head}\n${text.slice(0, mostShown)}`;
    if (text.length > mostShown) {
      status.textContent += " (only the start is shown)";
      return;
    }
  }
  if (/[/+]json/.test(response.headers.get("Content-Type"))) output.textContent = `${head}\n${indent(text)}`;
}

function tryForm(op) {
  const content = op.requestBody?.content ?? {};
  const fields = content["multipart/form-data"]?.schema;
  const controls = [
    ...(op.parameters ?? []).map((p) => control(p.name, p.in, p.schema, p.required)),
    ...Object.entries(fields?.properties ?? {}).map(([name, schema]) => control(name, "form", schema, fields.required?.includes(name))),
  ];
  const offered = Object.keys(op.responses[200]?.content ?? {});
  const accept = (offered.length > 1 || offered[0] === "text/event-stream") && choice(offered);
  const media = op.requestBody && !fields && choice(Object.keys(content));
  const text = media && el("textarea", { spellcheck: false, ariaLabel: "Request body" });
  const curl = el("pre"), output = el("pre"), status = el("output"), button = el("button", {}, "Send");
  const request = () => compose(op, controls, { accept: accept?.value, media: media?.value, text: text?.value });
  const showCurl = () => { curl.textContent = request().curl; };
  if (media) {
    media.oninput = () => {
      text.value = sampleBody(media.value, content[media.value]);
      text.rows = Math.min(text.value.split("\n").length + 1, 16);
    };
    media.oninput();
  }
  showCurl();
  credentials.user.addEventListener("input", showCurl);

  let running;
  async function onsubmit(event) {
    event.preventDefault();
    if (running) return running.abort();
    running = new AbortController();
    [button.textContent, status.textContent, status.className, output.textContent] = ["Stop", "", "", ""];
    try {
      await send(request(), running.signal, status, output);
    } catch (error) {
      if (!running.signal.aborted) [status.className, status.textContent] = ["bad", `The request failed: ${error.message}`];
    }
    running.abort();
    [running, button.textContent] = [null, "Send"];
  }
  return el("form", { onsubmit, oninput: showCurl }, el("h4", {}, "Try it"), controls.map((c) => c.node),
    accept && labelled("Accept", accept), media?.length > 1 && labelled("Content-Type", media), text, curl, button, status, output);
}

// The page

const methodBadge = (op) => span(`method ${op.method.toLowerCase()}`, op.method);

function responseView([code, response]) {
  const good = code < 400;
  const inside = [response.headers && paragraph(`Headers: ${Object.keys(response.headers).join(", ")}`), contentView(response.content)];
  return el("details", { open: good }, el("summary", {}, el("code", { className: good ? "good" : "bad" }, code), " ", response.description),
    el("div", {}, response.content || response.headers ? inside : span("faint", "No body.")));
}

function operationView(op) {
  const notes = [op.deprecated && "Deprecated.", schemeOf(op) && `Needs ${schemeOf(op)} authentication.`].filter(Boolean).join(" ");
  return el("article", { id: `op-${op.operationId}` },
    el("div", {}, el("h3", {}, methodBadge(op), el("code", {}, op.path)), paragraph(op.summary), paragraph(op.description), span("faint", notes),
      op.parameters && [el("h4", {}, "Parameters"), el("ul", { className: "fields" },
        op.parameters.map((p) => fieldItem(p.name, { ...p.schema, description: p.description }, p.required, [], p.in)))],
      op.requestBody && [el("h4", {}, op.requestBody.required ? "Body" : "Body (optional)"), contentView(op.requestBody.content)],
      el("h4", {}, "Responses"), Object.entries(op.responses).map(responseView)),
    tryForm(op));
}

const order = ["POST", "GET", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE"];
const operations = Object.entries(spec.paths).flatMap(([path, item]) => Object.entries(item)
  .map(([method, op]) => ({ ...op, path, method: method.toUpperCase() }))
  .sort((a, b) => order.indexOf(a.method) - order.indexOf(b.method)));
const groups = [...Map.groupBy(operations, (op) => op.tags?.[0] ?? "Routes")];
const schemes = spec.components.securitySchemes ?? {};

document.body.append(
  el("nav", {}, groups.map(([tag, ops]) => [el("h4", {}, tag),
    ops.map((op) => el("a", { href: `#op-${op.operationId}`, title: op.summary ?? "" }, methodBadge(op), el("code", {}, op.path)))])),
  el("main", {},
    el("header", {}, el("h1", {}, spec.info.title, " ", el("small", {}, `version ${spec.info.version}`)), paragraph(spec.info.description),
      link !== "-" && el("p", {}, el("a", { href: base + link }, "OpenAPI document")),
      schemes.bearer && labelled("Bearer token", credentials.token),
      schemes.header && labelled("Authorization header", credentials.header),
      schemes.basic && [labelled("User", credentials.user), labelled("Password", credentials.password)]),
    groups.map(([tag, ops]) => [el("h2", {}, tag), ops.map(operationView)])));
document.getElementById(location.hash.slice(1))?.scrollIntoView();
