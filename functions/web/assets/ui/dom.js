// Builds the pages. Every string becomes a text node or an attribute, and none is parsed as markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {{[name: string]: string | number | boolean | undefined | ((event: any) => unknown)}} Props */

/**
 * An element. A function is a listener (`onclick`), and any other property is an attribute.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Props} [props] @param {...(Child | Child[])} children
 */
export function h(tag, props = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(props)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/** Replaces an element's children. @param {Element} element @param {...(Child | Child[])} children */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter((child) => child != null && child !== false));
}

/** The same, but the child that has the focus is not moved, which would take that away.
 * @param {Element} parent @param {Element[]} children
 */
export function arrange(parent, children) {
  const present = [...parent.children];
  if (present.length === children.length && present.every((child, at) => child === children[at]))
    return;
  const at = children.findIndex(
    (child) => child.parentElement === parent && child.contains(document.activeElement),
  );
  if (at < 0) return parent.replaceChildren(...children);
  for (const child of present) if (child !== children[at]) child.remove();
  children[at].before(...children.slice(0, at));
  children[at].after(...children.slice(at + 1));
}

/** A part for each key, which is made only if it is new. The other keys' parts are forgotten.
 * @template Key, Part @param {Map<Key, Part>} parts @param {Key[]} keys @param {(key: Key) => Part} make
 */
export function remembered(parts, keys, make) {
  const wanted = keys.map((key) => parts.get(key) ?? make(key));
  parts.clear();
  for (const [at, key] of keys.entries()) parts.set(key, wanted[at]);
  return wanted;
}

/** @param {string} className @param {...(Child | Child[])} children */
export const div = (className, ...children) => h("div", { class: className }, ...children);

/** @param {string} className @param {...(Child | Child[])} children */
export const span = (className, ...children) => h("span", { class: className }, ...children);

const ICONS = {
  alert: "M10 3l8 14H2zM10 8.5v3.5M10 14.5v.01",
  back: "M12 5l-5 5 5 5",
  book: "M10 5.5C8 4 5.5 4 3 4.5v11c2.5-.5 5-.5 7 1 2-1.5 4.5-1.5 7-1v-11c-2.5-.5-5-.5-7 1v11",
  chart: "M3 3v14h14M7 14v-4M11 14V6M15 14V9",
  check: "M4 10.5l4 4 8-9",
  close: "M5 5l10 10M15 5L5 15",
  code: "M7 6l-4 4 4 4M13 6l4 4-4 4",
  copy: "M7 7h10v10H7zM13 4V3H3v10h1",
  down: "M10 4v12M6 12l4 4 4-4",
  download: "M10 3v10M6 9l4 4 4-4M4 17h12",
  edit: "M4 16l1-4 8-8 3 3-8 8zM11.5 5.5l3 3",
  filter: "M3 5h14M6 10h8M8.5 15h3",
  history: "M3.5 10a6.5 6.5 0 1 0 2-4.7L3.5 7M3.5 3.5V7H7M10 7v3.5l2.5 1.5",
  key: "M9 11l7.5-7.5M14 6l2 2M9 11a3.5 3.5 0 1 0 .01.01",
  lock: "M5 9h10v8H5zM7 9V6.5a3 3 0 0 1 6 0V9M10 12v2",
  menu: "M3 5h14M3 10h14M3 15h14",
  more: "M10 4.5v.5M10 9.75v.5M10 15v.5",
  next: "M8 5l5 5-5 5",
  plus: "M10 4v12M4 10h12",
  redo: "M13 4l4 4-4 4M17 8H8a4 4 0 0 0 0 8h3",
  search: "M13 13l4 4M8.5 3a5.5 5.5 0 1 0 .01 0",
  sparkle: "M9 4l1.6 4.4L15 10l-4.4 1.6L9 16l-1.6-4.4L3 10l4.4-1.6zM16 3v3M14.5 4.5h3",
  table: "M3 4h14v12H3zM3 8h14M3 12h14M8 8v8",
  trash: "M4 6h12M8 6V3.5h4V6M5.5 6l.7 10.5h7.6L14.5 6",
  undo: "M7 4L3 8l4 4M3 8h9a4 4 0 0 1 0 8H9",
  up: "M10 16V4M6 8l4-4 4 4",
  upload: "M10 13V3M6 7l4-4 4 4M4 17h12",
};

/** @typedef {keyof typeof ICONS} Icon */

/** @param {Icon} name */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.setAttribute("class", `icon icon-${name}`);
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", ICONS[name]);
  return svg;
}

/** Offers a file to save. @param {Blob} blob @param {string} name */
export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
