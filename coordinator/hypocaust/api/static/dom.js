// Screens describe themselves with h(), and patch() changes only what differs, so a refresh keeps
// focus, typing and selected text. Strings become text nodes, never markup.

const SVG = "http://www.w3.org/2000/svg";
const LIVE = ["value", "checked"]; // the user changes these, so they are compared with the element

/** h("p.quiet", {title: "…"}, "text", [more, nodes]). False and null children are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const props = rest[0]?.constructor === Object ? rest.shift() : {};
  const names = [...classes, props.class].filter(Boolean).join(" ");
  return new Described(selector, tag, { ...props, class: names || null }, rest);
}

class Described {
  constructor(selector, tag, props, children) {
    Object.assign(this, { selector, tag, props, children });
  }
}

/** `after` is called after each event handler, and again when an async one has finished. */
export function patch(parent, children, after) {
  const spare = new Map();
  for (const node of parent.childNodes) spare.set(node.kind_, [...(spare.get(node.kind_) ?? []), node]);
  const nodes = children
    .flat(Infinity)
    .map((child) => {
      if (child == null || child === false || child === "") return null;
      const described = child instanceof Described;
      const kind = described ? `${child.tag} ${child.props.key ?? child.selector}` : "text";
      const node = spare.get(kind)?.shift() ?? create(parent, child, kind);
      if (described) update(node, child, after);
      else rewrite(node, String(child));
      return node;
    })
    .filter(Boolean);
  for (const node of [...spare.values()].flat()) node.remove();
  arrange(parent, nodes);
}

function create(parent, child, kind) {
  const { tag } = child;
  const node = !tag
    ? document.createTextNode("")
    : tag === "svg" || parent.namespaceURI === SVG
      ? document.createElementNS(SVG, tag)
      : document.createElement(tag);
  return Object.assign(node, { kind_: kind, props: {} });
}

function update(node, { props, children }, after) {
  patch(node, children, after);
  for (const name of Object.keys({ ...node.props, ...props })) {
    const value = props[name];
    if (name.startsWith("on")) {
      node[name] =
        value &&
        (async (event) => {
          const pending = value(event);
          after();
          if (pending instanceof Promise) await pending.finally(after);
        });
    } else if (LIVE.includes(name) && node.tagName !== "OPTION") {
      if (String(node[name]) !== String(value)) node[name] = value;
    } else if (name === "key" || value === node.props[name]) continue;
    else if (name === "width") node.style.width = value;
    else if (value == null || (value === false && !name.startsWith("aria-"))) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  node.props = props;
}

// Only the part that differs, since a selection does not survive in text that is replaced.
function rewrite(node, text) {
  const old = node.data;
  if (old === text) return;
  let start = 0,
    end = 0;
  while (start < old.length && old[start] === text[start]) start++;
  const left = Math.min(old.length, text.length) - start;
  while (end < left && old.at(-1 - end) === text.at(-1 - end)) end++;
  node.replaceData(start, old.length - start - end, text.slice(start, text.length - end));
}

// A node loses its focus and selection when it is moved, so the others move around it.
function arrange(parent, nodes) {
  if (nodes.every((node, place) => parent.childNodes[place] === node)) return;
  const selection = getSelection();
  const held = selection.isCollapsed ? document.activeElement : selection.anchorNode;
  const fixed = nodes.findIndex((node) => node.contains(held));
  let next = null;
  for (let place = nodes.length - 1; place >= 0; place--) {
    const node = nodes[place];
    const placed = node.parentNode === parent && node.nextSibling === next;
    if (place !== fixed && !placed) parent.insertBefore(node, next);
    next = node;
  }
}
