// The row of inputs at the top of a grid. It stays open for the next row until Escape.

import { iconButton, input } from "../ui/controls.js";
import { arrange, h, remembered, span } from "../ui/dom.js";
import { readBlock } from "./clipboard.js";
import { asRows, columnsFor } from "./editor.js";

/** @import {Edits} from "./edits.js" */

/**
 * @param {Edits} edits Its `newRow` holds what is typed, so that it outlasts the view.
 * @param {string} key @param {(typed: string) => unknown} parse @param {() => void} onClose
 */
export function newRow(edits, key, parse, onClose) {
  /** @type {Map<string, HTMLElement>} */
  const cells = new Map();
  /** @type {string[]} */
  let columns = [];
  const boxes = () => [...element.querySelectorAll("input")];

  function add() {
    const typed = [...(edits.newRow ?? [])].filter(([, text]) => text !== "");
    // A second Enter is a slip, and no wish for an empty row.
    if (typed.length === 0 && boxes().length > 0) return;
    edits.newRow = new Map();
    for (const box of boxes()) box.value = "";
    boxes()[0]?.focus();
    edits.change(
      [],
      [
        Object.fromEntries(
          typed.map(([column, text]) => [column, column === key ? text : parse(text)]),
        ),
      ],
    );
  }

  function close() {
    edits.newRow = undefined;
    onClose();
  }

  /** @param {string} column */
  function cell(column) {
    // The table numbers its own records, but a person chooses a key.
    if (column === "id") return h("td", {}, span("hint", "new"));
    /** @param {ClipboardEvent} event */
    const onpaste = (event) => {
      const block = event.clipboardData ? readBlock(event.clipboardData, parse) : [];
      if (block.flat().length < 2) return;
      event.preventDefault();
      edits.change([], asRows(columnsFor(block, columns.slice(columns.indexOf(column))), block));
    };
    const oninput = () => edits.newRow?.set(column, box.value);
    const box = input({
      "aria-label": `New ${column}`,
      placeholder: column,
      value: edits.newRow?.get(column),
      oninput,
      onpaste,
    });
    return h("td", {}, box);
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.isComposing) return;
    if (event.key === "Enter" && event.target instanceof HTMLInputElement) add();
    if (event.key === "Escape") close();
  }

  const save = iconButton("check", "Save the new row", add);
  const end = h("td", { class: "row-end" }, save, iconButton("close", "Stop adding", close));
  const element = h("tr", { class: "new-row", onkeydown });
  return {
    element,
    focus: () => (boxes()[0] ?? save).focus(),
    /** @param {string[]} names */
    draw(names) {
      columns = names;
      arrange(element, [...remembered(cells, names, cell), end]);
    },
  };
}
