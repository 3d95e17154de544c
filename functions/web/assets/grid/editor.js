// Changing a grid's cells: typing in one, and copying, pasting and clearing a range.

import { input } from "../ui/controls.js";
import { count, toText } from "../ui/values.js";
import { readBlock, writeBlock } from "./clipboard.js";
import { cellAt, isCell, rowOf } from "./cursor.js";

/** @import {Cursor} from "./cursor.js" */
/** @import {CellChange, Edits, Line} from "./edits.js" */

/**
 * @typedef {object} Sheet
 * @property {HTMLTableElement} table
 * @property {Cursor} cursor
 * @property {string} key
 * @property {(typed: string) => unknown} parse
 * @property {Edits} [edits] Without it, cells can only be copied.
 * @property {() => {columns: string[], records: Line[]}} shown
 * @property {(record: Line, column: string) => unknown} valueAt
 * @property {(rows: number) => Promise<Line[]>} following The rows after this page.
 * @property {() => void} onEdit
 */

/** More would meet the rate limit, and are better imported. */
const MAX_PASTED_ROWS = 1000;

/** @type {WeakMap<Element, Editor>} */
const editors = new WeakMap();

// With no text selected, a browser sends these to the page and not to the cell.
for (const type of /** @type {const} */ (["copy", "cut", "paste"])) {
  document.addEventListener(type, (event) => {
    const table = isCell(document.activeElement) && document.activeElement.closest("table");
    if (!table || !event.clipboardData) return;
    event.preventDefault();
    editors.get(table)?.[type](event.clipboardData);
  });
}

// An open cell is saved first, so that the page can then ask to stay until that is done.
addEventListener(
  "beforeunload",
  () =>
    /** @type {HTMLElement | null} */ (document.querySelector("[role=grid] tbody input"))?.blur(),
  { capture: true },
);

/** The columns that a block would fill. @param {unknown[][]} block @param {string[]} free */
export function columnsFor(block, free) {
  const width = block.reduce((most, row) => Math.max(most, row.length), 0);
  if (width > free.length) {
    throw new Error(
      `Nothing was pasted. It has ${count(width, "column")}, and there is room for ${free.length}.`,
    );
  }
  if (block.length > MAX_PASTED_ROWS) {
    throw new Error(
      `Nothing was pasted. Import a file to add more than ${count(MAX_PASTED_ROWS, "row")}.`,
    );
  }
  return free.slice(0, width);
}

/** @param {string[]} columns @param {unknown[][]} block @returns {Line[]} */
export const asRows = (columns, block) =>
  block.map((row) => Object.fromEntries(row.map((value, at) => [columns[at], value])));

export class Editor {
  /** @type {string | undefined} The column of the cell that is open. */
  column;
  #sheet;

  /** @param {Sheet} sheet */
  constructor(sheet) {
    this.#sheet = sheet;
    const { table, edits } = sheet;
    editors.set(table, this);
    if (!edits) return;
    let wasFocused = false;
    table.addEventListener("pointerdown", (event) => {
      wasFocused =
        document.activeElement === cellAt(event) && !table.querySelector("[aria-selected]");
    });
    // A second click or tap edits, so that the first can select or scroll.
    table.addEventListener("click", (event) => {
      const cell = cellAt(event);
      if (cell && wasFocused && !event.shiftKey) this.#open(cell);
    });
    table.addEventListener("keydown", (event) => this.#onKey(event));
  }

  /** @param {DataTransfer} clipboard */
  copy(clipboard) {
    const { records, columns } = this.#selected();
    writeBlock(
      clipboard,
      records.map((record) => columns.map((column) => this.#sheet.valueAt(record, column))),
    );
  }

  /** @param {DataTransfer} clipboard */
  cut(clipboard) {
    this.copy(clipboard);
    this.#fill(undefined);
  }

  /** One value fills the range. A block starts at its corner, and adds rows past the table's end.
   * @param {DataTransfer} clipboard
   */
  async paste(clipboard) {
    const { cursor, edits, parse, shown, following } = this.#sheet;
    const [block, range] = [readBlock(clipboard, parse), cursor.range];
    if (!edits || !range || !clipboard.types.includes("text/plain")) return;
    if (block.length === 1 && block[0].length === 1) return this.#fill(block[0][0]);
    const columns = columnsFor(block, shown().columns.slice(range.left));
    const records = shown().records.slice(range.top, range.top + block.length);
    if (records.length < block.length)
      records.push(...(await following(block.length - records.length)));
    const cells = records.flatMap((record, row) =>
      block[row].map((value, at) => this.#change(record, columns[at], value)),
    );
    this.#sheet.onEdit();
    edits.change(cells, asRows(columns, block.slice(records.length)));
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const { target: cell, key } = event;
    const isCommand = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
    if (!isCell(cell) || isCommand) return;
    // The key's own action then types it into the box, as an accent or an input method needs.
    if ([...key].length === 1 || key === "Dead" || key === "Process") return this.#open(cell);
    if (key === "Enter" || key === "F2") this.#open(cell);
    else if (key === "Delete" || key === "Backspace") this.#fill(undefined);
    else return;
    event.preventDefault();
  }

  /** @param {HTMLTableCellElement} cell */
  #open(cell) {
    const { cursor, edits, key, parse, shown, valueAt, onEdit } = this.#sheet;
    const [record, column] = [shown().records[rowOf(cell)], shown().columns[cell.cellIndex]];
    if (column === key || this.column !== undefined) return;
    const before = toText(valueAt(record, column), parse);
    const box = input({ value: before, "aria-label": `${column} of row ${record[key]}` });

    /** @param {boolean} keeps */
    const close = (keeps) => {
      if (this.column === undefined) return;
      this.column = undefined;
      if (document.activeElement === box) cell.focus();
      box.remove();
      onEdit();
      const latest = shown().records.find((it) => it[key] === record[key]) ?? record;
      if (keeps && box.value !== before)
        edits?.change([this.#change(latest, column, parse(box.value))]);
    };
    box.addEventListener("blur", () => close(true));
    box.addEventListener("keydown", (event) => {
      if (
        event.isComposing ||
        !["Enter", "Tab", "ArrowUp", "ArrowDown", "Escape"].includes(event.key)
      )
        return;
      event.preventDefault();
      close(event.key !== "Escape");
      if (event.key !== "Escape") cursor.advance(cell, event);
    });
    this.column = column;
    cell.append(box);
    box.focus();
    box.select();
  }

  /** @param {unknown} value */
  #fill(value) {
    const { records, columns } = this.#selected();
    this.#sheet.onEdit();
    this.#sheet.edits?.change(
      records.flatMap((record) => columns.map((column) => this.#change(record, column, value))),
    );
  }

  #selected() {
    const { top = 0, bottom = -1, left = 0, right = -1 } = this.#sheet.cursor.range ?? {};
    const { records, columns } = this.#sheet.shown();
    return { records: records.slice(top, bottom + 1), columns: columns.slice(left, right + 1) };
  }

  /** @param {Line} record @param {string} column @param {unknown} value @returns {CellChange} */
  #change(record, column, value) {
    return {
      name: record[this.#sheet.key],
      column,
      value,
      before: this.#sheet.valueAt(record, column),
    };
  }
}
