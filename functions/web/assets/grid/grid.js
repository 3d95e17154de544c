// A page of rows. A redraw changes only the cells that differ, so it never disturbs a typist.

import { cellOf } from "../client/project.js";
import { iconButton } from "../ui/controls.js";
import { arrange, div, h, remembered, span } from "../ui/dom.js";
import { count, isNumber, parseCell, showValue } from "../ui/values.js";
import { asStop, Cursor } from "./cursor.js";
import { Editor } from "./editor.js";
import { heading } from "./heading.js";
import { newRow } from "./new-row.js";

/** @import {Readings} from "../client/types.js" */
/** @import {Edits, Line, Name, PendingRow} from "./edits.js" */
/** @import {HeadingActions, Order} from "./heading.js" */

/** @typedef {{columns: string[], records: Line[], readAt: number, readings?: Readings, order?: Order, dayFirst?: string[]}} Contents */

/** For this long after an edit the rows keep their places, so that the next goes where it was meant. */
const HOLD_MS = 2000;
const MAX_PENDING_ROWS_SHOWN = 3;

export class Grid {
  #head = h("thead");
  #headings = h("tr");
  #end = h("th", { class: "row-end" }, span("visually-hidden", "Actions"));
  #body = h("tbody");
  /** @type {Contents} */
  #latest = { columns: [], records: [], readAt: 0 };
  #shown = this.#latest;
  /** @type {Map<string, ReturnType<typeof heading>>} */
  #columns = new Map();
  /** @type {Map<Name, {element: HTMLElement, cells: Map<string, HTMLElement>, end: HTMLElement}>} */
  #rows = new Map();
  /** @type {ReturnType<typeof newRow> | undefined} */
  #newRow;
  /** @type {number | undefined} */
  #hold;
  #options;
  #cursor;
  #editor;

  /**
   * @param {HeadingActions & {
   *   label: string,
   *   key: string,
   *   parse?: (typed: string) => unknown,
   *   edits?: Edits,
   *   following: (rows: number) => Promise<Line[]>,
   *   onSelect: (names: Name[]) => void,
   * }} options `key` is the first column, which names a row. Without `edits` it is read-only.
   */
  constructor(options) {
    this.#options = { parse: parseCell, ...options };
    const props = {
      role: "grid",
      class: `keyed-by-${options.key}`,
      "aria-label": options.label,
      "aria-readonly": String(!options.edits),
      "aria-multiselectable": "true",
    };
    const table = h("table", props, this.#head, this.#body);
    this.#cursor = new Cursor(table, () => options.onSelect(this.#selectedRows()));
    this.#editor = new Editor({
      ...this.#options,
      table,
      cursor: this.#cursor,
      shown: () => this.#shown,
      valueAt: (record, column) => this.#valueAt(record, column),
      onEdit: () => this.#holdRows(),
    });
    this.element = div("grid", table);
  }

  /** @param {Contents} contents */
  show(contents) {
    this.#latest = contents;
    this.draw();
  }

  /** Lets the rows take their true places at the next draw. */
  release() {
    clearTimeout(this.#hold);
    this.#hold = undefined;
  }

  startRow() {
    if (this.#options.edits) this.#options.edits.newRow ??= new Map();
    this.draw();
    this.#newRow?.focus();
  }

  /** @param {Name[]} names */
  async remove(names) {
    this.release();
    const done = `Deleted ${names.length === 1 ? `row ${names[0]}` : count(names.length, "row")}`;
    await this.#options.edits?.remove(names, done);
  }

  draw() {
    const { edits, key } = this.#options;
    const isHeld = this.#hold !== undefined || this.#editor.column !== undefined;
    if (!isHeld) edits?.settleCells(this.#latest.readAt);
    edits?.settleRows(this.#latest.readAt);
    this.#shown = {
      ...this.#latest,
      columns: this.#columnsToShow(),
      records: isHeld ? this.#heldRecords() : this.#latest.records,
    };
    const { columns, records } = this.#shown;
    this.#cursor.through(() => {
      this.#drawHead();
      const rows = remembered(
        this.#rows,
        records.map((record) => record[key]),
        (name) => this.#row(name),
      );
      for (const [at, { element, cells, end }] of rows.entries()) {
        const all = remembered(cells, columns, (column) => this.#cell(records[at], column));
        for (const [index, cell] of all.entries())
          if (index > 0) this.#drawCell(cell, records[at], columns[index]);
        arrange(element, [...all, end]);
      }
      arrange(
        this.#body,
        rows.map((row) => row.element),
      );
    });
  }

  #holdRows() {
    clearTimeout(this.#hold);
    this.#hold = setTimeout(() => {
      this.release();
      this.draw();
    }, HOLD_MS);
  }

  #heldRecords() {
    const { key } = this.#options;
    const named = [...this.#shown.records, ...this.#latest.records].map(
      (it) => /** @type {const} */ ([it[key], it]),
    );
    return [...new Map(named).values()];
  }

  /** A column that has gone stays while something is being typed into it. */
  #columnsToShow() {
    const columns = [...this.#latest.columns];
    for (const [at, column] of this.#shown.columns.entries()) {
      const isInUse = column === this.#editor.column || this.#options.edits?.newRow?.get(column);
      if (isInUse && !columns.includes(column)) columns.splice(at, 0, column);
    }
    return columns;
  }

  #drawHead() {
    const { columns, records, order, readings = {}, dayFirst = [] } = this.#shown;
    const { edits, key, parse, columnMenu } = this.#options;
    const headings = remembered(this.#columns, columns, (column) =>
      heading(column, { ...this.#options, columnMenu: column === key ? undefined : columnMenu }),
    );
    for (const [at, column] of columns.entries()) {
      const reading = cellOf(readings, column);
      const isNumeric = reading
        ? reading.type === "number"
        : at > 0 && records.some((it) => isNumber(cellOf(it, column)));
      const descending = order?.column === column ? order.descending : undefined;
      headings[at].draw({ descending, reading, isNumeric, isDayFirst: dayFirst.includes(column) });
    }
    arrange(this.#headings, [...headings.map((it) => it.element), this.#end]);

    if (!edits?.newRow) this.#newRow = undefined;
    else this.#newRow ??= newRow(edits, key, parse, () => this.draw());
    this.#newRow?.draw(columns);
    const pending = [...(edits?.rows ?? [])]
      .slice(-MAX_PENDING_ROWS_SHOWN)
      .map((row) => this.#pendingRow(row));
    arrange(this.#head, [
      this.#headings,
      ...(this.#newRow ? [this.#newRow.element] : []),
      ...pending,
    ]);
  }

  /** @param {PendingRow} row */
  #pendingRow({ cells, error }) {
    const cell = (/** @type {string} */ column) =>
      h("td", {}, showValue(cellOf(cells, column), this.#options.parse));
    const props = { class: error ? "pending-row unsaved" : "pending-row", title: error };
    return h("tr", props, this.#shown.columns.map(cell), h("td", { class: "row-end" }));
  }

  /** @param {Name} name */
  #row(name) {
    const remove =
      this.#options.edits &&
      asStop(iconButton("trash", `Delete row ${name}`, () => this.remove([name])));
    return { element: h("tr"), cells: new Map(), end: h("td", { class: "row-end" }, remove) };
  }

  /** @param {Line} record @param {string} column */
  #cell(record, column) {
    return asStop(
      column === this.#options.key
        ? h("th", { scope: "row" }, String(record[column]))
        : h("td", {}, span("")),
    );
  }

  /** @param {HTMLElement} cell @param {Line} record @param {string} column */
  #drawCell(cell, record, column) {
    const { edits, key, parse } = this.#options;
    const [shown, error] = [
      showValue(this.#valueAt(record, column), parse),
      edits?.at(record[key], column)?.error,
    ];
    if (!shown.isEqualNode(cell.firstChild)) cell.firstChild?.replaceWith(shown);
    cell.ariaInvalid = error ? "true" : null;
    cell.title = error
      ? `Not saved. ${error}`
      : shown.textContent.length > 30
        ? shown.textContent
        : "";
  }

  /** @param {Line} record @param {string} column */
  #valueAt(record, column) {
    const pending = this.#options.edits?.at(record[this.#options.key], column);
    return pending ? pending.value : cellOf(record, column);
  }

  /** None unless the range has more than one cell. @returns {Name[]} */
  #selectedRows() {
    const { top = 0, bottom = -1, left = 0, right = 0 } = this.#cursor.range ?? {};
    const records = bottom > top || right > left ? this.#shown.records.slice(top, bottom + 1) : [];
    return records.map((record) => record[this.#options.key]);
  }
}
