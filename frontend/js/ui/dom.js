// Builds elements. A string is always a text node, so nothing that an agent or a tool wrote is parsed.

/** h("a.button.primary", { href, onclick }, "text", child, [more]). Null and false are left out. */
export const h = (selector, ...rest) => build((tag) => document.createElement(tag), selector, rest);

export const svg = (selector, ...rest) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, rest);

export function fill(node, ...children) {
  node.replaceChildren(...present(children));
  return node;
}

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const node = create(tag);
  if (classes.length) node.setAttribute("class", classes.join(" "));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, rest);
}

/** A <details> whose body is built when it is first opened. */
export function disclosure(selector, summary, body, open = false) {
  const node = h(selector, h("summary", summary));
  const draw = () => node.append(...present([body()]));
  if (open) {
    node.open = true;
    draw();
  } else node.addEventListener("toggle", draw, { once: true });
  return node;
}
