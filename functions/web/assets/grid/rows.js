// A table, fetched a page at a time. The server sorts and searches, so no more is downloaded.

import { failedWith, isRefusal } from "../client/errors.js";
import { stringify } from "../client/json.js";
import {
  button,
  emptyState,
  errorState,
  iconButton,
  loadingState,
  newestOnly,
} from "../ui/controls.js";
import { div, fill, h, span } from "../ui/dom.js";
import { count, formatNumber, toText } from "../ui/values.js";
import { failureNotices } from "./failures.js";
import { Grid } from "./grid.js";

/** @import {Query, Readings} from "../client/types.js" */
/** @import {Child} from "../ui/dom.js" */
/** @import {Edits, Line, Name, PendingRow} from "./edits.js" */
/** @import {HeadingActions, Order} from "./heading.js" */

/** @typedef {{records: Line[], columns: string[], total: number, cursor: string | null, readings?: Readings}} Lines */

const PAGE_ROWS = 50;
const TIP = "Type to edit a cell. Hold Shift to select several.";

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
  #last = Promise.resolve();
  #state = div("rows-state", loadingState());
  #progress = span("hint");
  #selection = div("actions");
  #failures = div("failures");
  /** What the last two were drawn from. Drawing a button again would take its focus. */
  #drawn = { selection: "", failures: "" };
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
   * @param {Edits} [options.edits]
   * @param {AbortSignal} [options.signal] Ends its interest in the edits, which outlast it.
   * @param {HeadingActions["columnMenu"]} [options.columnMenu]
   * @param {() => void} [options.onArrange] Hears when `order` or `dayFirst` is changed.
   * @param {(page: Lines) => void} [options.onPage]
   * @param {(page: Lines) => Child} [options.whenEmpty]
   */
  constructor(options) {
    this.#options = options;
    const onSort = (/** @type {Order} */ order) => {
      this.order = order;
      options.onArrange?.();
      return this.restart();
    };
    const onSwapDates = (/** @type {string} */ column) => {
      const others = this.dayFirst.filter((other) => other !== column);
      this.dayFirst = others.length < this.dayFirst.length ? others : [...others, column];
      options.onArrange?.();
      return this.restart();
    };
    /** @param {number} limit */
    const following = async (limit) => {
      const cursor = this.page?.cursor;
      return cursor ? (await options.fetch({ ...this.#query(), limit, cursor })).records : [];
    };
    const onSelect = (/** @type {Name[]} */ names) => this.#drawSelection(names);
    this.grid = new Grid({ key: "id", ...options, onSort, onSwapDates, following, onSelect });
    this.grid.element.append(this.#state);
    const pager = div(
      "pager",
      this.#progress,
      this.#selection,
      this.#range,
      this.#back,
      this.#next,
    );
    this.element = div("rows", this.grid.element, this.#failures, pager);

    const { edits, signal } = options;
    edits?.addEventListener("change", () => this.#drawEdits(edits, "All changes saved"), {
      signal,
    });
    // If this fails, the feed has the same news and tries again.
    edits?.addEventListener("saved", () => this.catchUp().catch(() => {}), { signal });
    if (edits) this.#drawEdits(edits, TIP);
  }

  /** Waits for the first page, and says whether it came. */
  async loaded() {
    if (!this.page) await this.refresh();
    return this.page !== undefined;
  }

  async startRow() {
    if (await this.loaded()) this.grid.startRow();
  }

  /** Puts another view of the same page above the pager. @param {HTMLElement} view */
  showAs(view) {
    this.element.firstElementChild?.replaceWith(view);
  }

  /** Goes back to the first page. */
  restart() {
    return this.#turn([null]);
  }

  /** Fetches the same page again. @returns {Promise<void>} */
  refresh() {
    this.grid.release();
    return this.#load((error) => this.#fail(error));
  }

  /** The same, behind a typist: if the network fails, the rows stay and the caller hears of it. */
  catchUp() {
    return this.#load((error) => {
      if (this.page && !isRefusal(error)) throw error;
      this.#fail(error);
    });
  }

  async #settled() {
    for (let last; last !== this.#last; ) {
      last = this.#last;
      await last.catch(() => {});
    }
  }

  #query() {
    const { column: order_by, descending } = this.order ?? {};
    return {
      order_by,
      descending,
      day_first: this.dayFirst,
      limit: PAGE_ROWS,
      cursor: this.#trail.at(-1),
    };
  }

  /** @param {(error: any) => void} fail @returns {Promise<void>} */
  #load(fail) {
    const readAt = performance.now();
    const loading = this.#newest(
      this.#options.fetch(this.#query()),
      (page) => this.#show(page, readAt),
      (error) => (failedWith(error, "STALE_CURSOR") ? this.restart() : fail(error)),
    );
    this.#last = loading;
    // One that a newer one has overtaken shows nothing, so its caller waits for that.
    return loading.then(() => (this.#last === loading ? undefined : this.#settled()));
  }

  /** @param {Edits} edits @param {string} idle */
  #drawEdits(edits, idle) {
    const failures = edits.failures();
    this.#progress.textContent = edits.isSaving ? "Saving…" : failures.length > 0 ? "" : idle;
    if (this.page) this.grid.draw();
    if (stringify(failures) === this.#drawn.failures) return;
    this.#drawn.failures = stringify(failures);
    /** @param {PendingRow} row */
    const retype = (row) => {
      if (edits.isTypingRow) throw new Error("Finish the row that you are typing first.");
      edits.newRow = undefined;
      edits.discard([row]);
      edits.newRow = new Map(
        Object.entries(row.cells).map(([column, value]) => [
          column,
          toText(value, this.#options.parse),
        ]),
      );
      this.grid.startRow();
    };
    fill(this.#failures, failureNotices(edits, retype));
  }

  /** @param {Name[]} names */
  #drawSelection(names) {
    if (!this.#options.edits || String(names) === this.#drawn.selection) return;
    this.#drawn.selection = String(names);
    const text = `Delete ${count(names.length, "selected row")}`;
    fill(
      this.#selection,
      names.length > 0 &&
        button(text, () => this.grid.remove(names), { icon: "trash", kind: "quiet" }),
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

  /** @param {Lines} page @param {number} readAt */
  #show(page, readAt) {
    if (page.records.length === 0 && this.#trail.length > 1) {
      return this.#turn(this.#trail.slice(0, -1));
    }
    this.page = page;
    this.element.classList.remove("loading", "failed");
    this.grid.show({ ...page, readAt, order: this.order, dayFirst: this.dayFirst });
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
