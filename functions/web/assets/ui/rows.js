// A table, fetched a page at a time. The server sorts and searches, so no more is downloaded.

import { failedWith } from "../client/errors.js";
import { emptyState, errorState, iconButton, loadingState, newestOnly } from "./controls.js";
import { div, fill, h, span } from "./dom.js";
import { Grid } from "./grid.js";
import { formatNumber } from "./values.js";

/** @import {Query, Readings} from "../client/types.js" */
/** @import {Child} from "./dom.js" */
/** @import {Editing, Line, Order} from "./grid.js" */

/** @typedef {{records: Line[], columns: string[], total: number, cursor: string | null, readings?: Readings}} Lines */

const PAGE_ROWS = 50;

export class Rows {
  /** @type {Lines | undefined} */
  page;
  /** @type {Order | undefined} */
  order;
  /** @type {string[]} The columns whose dates the reader has turned round. */
  dayFirst = [];
  /** @type {(string | null)[]} The cursor of each page up to this one. */
  #trail = [null];
  #newest = newestOnly();
  #state = div("rows-state", loadingState());
  #range = h("span", { role: "status" });
  #back = iconButton("back", "Previous page", () => this.#turn(this.#trail.slice(0, -1)));
  #next = iconButton("next", "Next page", () => {
    return this.page?.cursor && this.#turn([...this.#trail, this.page.cursor]);
  });
  #options;

  /**
   * @param {object} options
   * @param {string} options.label
   * @param {(query: Query) => Promise<Lines>} options.fetch
   * @param {string} [options.key]
   * @param {(typed: string) => unknown} [options.parse]
   * @param {Editing} [options.editing]
   * @param {(page: Lines) => void} [options.onPage]
   * @param {(page: Lines) => Child} [options.whenEmpty]
   */
  constructor(options) {
    this.#options = options;
    const onSort = (/** @type {Order} */ order) => {
      this.order = order;
      return this.restart();
    };
    const onSwapDates = (/** @type {string} */ column) => {
      const others = this.dayFirst.filter((other) => other !== column);
      this.dayFirst = others.length < this.dayFirst.length ? others : [...others, column];
      return this.restart();
    };
    this.grid = new Grid({ key: "id", ...options, onSort, onSwapDates });
    this.grid.element.append(this.#state);
    const tip = options.editing ? "Click a cell twice, or press Enter, to edit it." : "";
    const pager = div("pager", span("hint", tip), this.#range, this.#back, this.#next);
    this.element = div("rows", this.grid.element, pager);
  }

  /** A new row needs the columns, which come with the first page. */
  async startRow() {
    if (!this.page) await this.refresh();
    if (this.page) this.grid.startRow();
  }

  /** Puts another view of the same page above the pager. @param {HTMLElement} view */
  showAs(view) {
    this.element.firstElementChild?.replaceWith(view);
  }

  /** Stops sorting by a column that has gone. @param {string[]} columns Those that are left. */
  keepOnly(columns) {
    if (this.order && !columns.includes(this.order.column)) this.order = undefined;
    this.dayFirst = this.dayFirst.filter((column) => columns.includes(column));
  }

  /** Goes back to the first page. */
  restart() {
    return this.#turn([null]);
  }

  /** Fetches the same page again. @returns {Promise<void>} */
  refresh() {
    const { column: order_by, descending } = this.order ?? {};
    const query = {
      order_by,
      descending,
      day_first: this.dayFirst,
      limit: PAGE_ROWS,
      cursor: this.#trail.at(-1),
    };
    return this.#newest(
      this.#options.fetch(query),
      (page) => this.#show(page),
      (error) => (failedWith(error, "STALE_CURSOR") ? this.restart() : this.#fail(error)),
    );
  }

  /** @param {(string | null)[]} trail */
  async #turn(trail) {
    if (trail.length === 0) return;
    this.#trail = trail;
    this.element.classList.add("loading");
    await this.refresh();
    this.grid.element.scrollTop = 0;
  }

  /** @param {Lines} page */
  #show(page) {
    if (page.records.length === 0 && this.#trail.length > 1) {
      return this.#turn(this.#trail.slice(0, -1));
    }
    this.page = page;
    this.element.classList.remove("loading", "failed");
    this.grid.show({ ...page, order: this.order, dayFirst: this.dayFirst });
    const { whenEmpty = noMatches, onPage } = this.#options;
    fill(this.#state, page.total === 0 && whenEmpty(page));

    const skipped = (this.#trail.length - 1) * PAGE_ROWS;
    const last = page.cursor ? skipped + page.records.length : page.total;
    const [from, to, total] = [last - page.records.length + 1, last, page.total].map(formatNumber);
    const range = page.total === 0 ? "No rows" : `${from}–${to} of ${total}`;
    if (this.#range.textContent !== range) this.#range.textContent = range;
    this.#back.ariaDisabled = String(skipped === 0);
    this.#next.ariaDisabled = String(!page.cursor);
    return onPage?.(page);
  }

  /** @param {unknown} error */
  #fail(error) {
    this.element.classList.remove("loading");
    this.element.classList.add("failed");
    fill(
      this.#state,
      errorState(error, () => this.refresh()),
    );
  }
}

export const noMatches = () =>
  emptyState("search", "Nothing matches", "Try other words, or remove a filter.");
