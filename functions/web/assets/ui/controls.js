// The design system's small parts: buttons, fields, and the empty, loading and error states.

import { div, h, icon, span } from "./dom.js";

/** @import {Child, Icon, Props} from "./dom.js" */

/** @typedef {(button: HTMLElement) => unknown} Click */
/** @typedef {{icon?: Icon, kind?: "primary" | "danger" | "quiet", label?: string}} Look */

/**
 * A button that ignores further presses until its action has finished.
 * @param {string} text @param {Click} action @param {Look} [look]
 */
export function button(text, action, look = {}) {
  const props = { type: "button", class: `button ${look.kind ?? ""}`, "aria-label": look.label };
  const element = h("button", props, look.icon && icon(look.icon), text && span("", text));
  element.addEventListener("click", () => whileBusy(element, () => action(element)));
  return element;
}

/** @param {Icon} name @param {string} label @param {Click} action */
export function iconButton(name, label, action) {
  const element = button("", action, { icon: name, kind: "quiet", label });
  element.classList.add("square");
  element.title = label;
  return element;
}

/** Marks an element busy rather than disabled, which would drop the keyboard's focus.
 * @param {HTMLElement} element @param {() => unknown} work
 */
export async function whileBusy(element, work) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  try {
    await work();
  } finally {
    element.ariaBusy = null;
  }
}

/** @param {string} label @param {HTMLElement} control @param {string} [hint] */
export function field(label, control, hint) {
  const labelled = h("label", {}, span("field-label", label), control);
  if (hint) control.setAttribute("aria-description", hint);
  return div("field", labelled, hint && span("hint", hint));
}

/** @param {Props} [props] */
export const input = (props) => h("input", { type: "text", autocomplete: "off", ...props });

/** @param {string} label @param {boolean} checked @param {(checked: boolean) => void} onChange */
export function checkbox(label, checked, onChange) {
  const box = h("input", {
    type: "checkbox",
    checked,
    onchange: (e) => onChange(e.target.checked),
  });
  return h("label", { class: "check" }, box, label);
}

/** Two radio buttons, with the first chosen. @param {string} name @param {[string, string]} texts */
export function eitherOr(name, texts) {
  const radios = [true, false].map((checked) => h("input", { type: "radio", name, checked }));
  return {
    labels: radios.map((radio, at) => h("label", { class: "check" }, radio, texts[at])),
    isFirst: () => radios[0].checked,
  };
}

/** @param {[value: string, text: string][]} options @param {string} [chosen] @param {Props} [props] */
export function select(options, chosen, props) {
  const option = (/** @type {string[]} */ [value, text]) =>
    h("option", { value, selected: value === chosen }, text);
  return h("select", props, options.map(option));
}

/** @param {string} label @param {(text: string) => void} onSearch Called once typing pauses. */
export function searchBox(label, onSearch, value = "") {
  let timer = 0;
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => onSearch(box.value), 200);
  };
  const box = input({ type: "search", value, placeholder: label, "aria-label": label, oninput });
  return div("search", icon("search"), box);
}

/**
 * A row of buttons of which one is pressed.
 * @template {string} Key
 * @param {string} label @param {[key: Key, text: string, icon?: Icon][]} choices
 * @param {Key} chosen @param {(key: Key) => void} onChoose
 */
export function segments(label, choices, chosen, onChoose) {
  const buttons = choices.map(([key, text, name]) => {
    const onclick = () => {
      for (const other of buttons) other.ariaPressed = String(other === element);
      onChoose(key);
    };
    const props = { type: "button", "aria-pressed": String(key === chosen), onclick };
    const element = h("button", props, name && icon(name), text);
    return element;
  });
  return h("div", { class: "segments", role: "group", "aria-label": label }, buttons);
}

/** @param {string} text @param {"good" | "warn" | "bad" | "accent" | ""} [tone] */
export const badge = (text, tone = "") => span(`badge ${tone}`, text);

/** @param {"warn" | "bad"} tone @param {...(Child | Child[])} content */
export function notice(tone, ...content) {
  const props = { class: `notice ${tone}`, role: tone === "bad" ? "alert" : "note" };
  return h("div", props, icon("alert"), div("", ...content));
}

/** @param {Icon} name @param {string} title @param {string} text @param {...Child} actions */
export function emptyState(name, title, text, ...actions) {
  const mark = div("state-mark", icon(name));
  return div("state", mark, h("h2", {}, title), h("p", {}, text), div("actions", actions));
}

export const loadingState = () =>
  h("div", { class: "state", role: "status" }, div("spinner"), h("p", {}, "Loading…"));

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} error @param {() => unknown} [retry] */
export function errorState(error, retry, title = "That didn’t load") {
  const state = emptyState("alert", title, messageOf(error), retry && button("Try again", retry));
  state.classList.add("bad");
  state.role = "alert";
  return state;
}

/** @param {string} title @param {Child} subtitle @param {...Child} actions */
export function pageHeader(title, subtitle, ...actions) {
  const heading = div(
    "heading",
    h("h1", { tabindex: -1, title }, title),
    div("subtitle", subtitle),
  );
  return h("header", { class: "page-header" }, heading, div("actions", actions));
}

/** A small read-only table. @param {string} label @param {Child[]} head @param {Child[][]} rows */
export function plainTable(label, head, rows) {
  const heads = head.map((cell) => h("th", { scope: "col" }, cell));
  /** On a phone, a list may show each cell under its column's name. @type {(cell: Child, at: number) => Node} */
  const td = (cell, at) =>
    h("td", { "data-label": typeof head[at] === "string" && head[at] }, cell);
  const line = (/** @type {Child[]} */ row) => h("tr", {}, row.map(td));
  const table = h("table", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, rows.map(line)));
  return h("div", { class: "plain", role: "region", tabindex: 0, "aria-label": label }, table);
}

/**
 * Shows only the newest of several loads, whichever order their replies come in.
 * @returns {<T>(load: Promise<T>, show: (value: T) => void, fail: (error: unknown) => void) => Promise<void>}
 */
export function newestOnly() {
  let newest = 0;
  return (load, show, fail) => {
    const turn = ++newest;
    return load.then(
      (value) => (turn === newest ? show(value) : undefined),
      (error) => (turn === newest ? fail(error) : undefined),
    );
  };
}
