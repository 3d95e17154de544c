// The project's key-value pairs.

import { sleep } from "../client/connection.js";
import { failedWith } from "../client/errors.js";
import { follow } from "../client/feed.js";
import { stringify } from "../client/json.js";
import { button, emptyState, pageHeader, searchBox } from "../ui/controls.js";
import { div, span } from "../ui/dom.js";
import { toast } from "../ui/overlays.js";
import { noMatches, Rows } from "../ui/rows.js";
import { count, fold, isNumber, parseValue, quoted, toText } from "../ui/values.js";
import { liveMark } from "./live.js";
import { offerUndo } from "./undo.js";

/** @import {Query} from "../client/types.js" */
/** @import {Editing} from "../ui/grid.js" */
/** @import {App} from "./main.js" */

/** Each change makes it read every pair, so a project with many is read less often. */
const PAUSE_MS_A_PAIR = 5;
const PAIRS_A_PAGE = 1000;

const collator = new Intl.Collator("en", { numeric: true });

/** Numbers come first. The collator would not see their signs or their decimals.
 * @param {{value: unknown, text: string}} a @param {{value: unknown, text: string}} b
 */
function byValue(a, b) {
  if (isNumber(a.value) && isNumber(b.value))
    return Number(a.value > b.value) - Number(a.value < b.value);
  return Number(isNumber(b.value)) - Number(isNumber(a.value)) || collator.compare(a.text, b.text);
}

/**
 * In pages, each of which fits one reply. Starts again if the keys are cleared midway.
 * @param {App} app
 * @returns {Promise<Map<string, unknown>>}
 */
async function readPairs(app) {
  const pairs = new Map();
  let cursor;
  try {
    do {
      const page = await app.project.call("get_key_values", { limit: PAIRS_A_PAGE, cursor });
      for (const [key, value] of Object.entries(page.key_values)) pairs.set(key, value);
      cursor = page.cursor;
    } while (cursor);
  } catch (error) {
    if (failedWith(error, "STALE_CURSOR")) return readPairs(app);
    throw error;
  }
  return pairs;
}

/** @param {App} app @param {AbortSignal} signal */
export function keysView(app, signal) {
  /** @type {Map<string, unknown> | undefined} */
  let pairs;
  let search = "";
  const size = span("");
  const live = liveMark(signal);

  async function download() {
    const before = stringify([...(pairs ?? [])]);
    pairs = await readPairs(app);
    size.textContent = count(pairs.size, "pair");
    return stringify([...pairs]) !== before;
  }

  /** Every pair is downloaded, so they are searched, sorted and paged here. @param {Query} query */
  async function fetch({ order_by = "key", descending, limit = 0, cursor }) {
    if (!pairs) await download();
    const all = [...(pairs ?? [])]
      .map(([key, value]) => ({ key, value, text: toText(value, parseValue) }))
      .filter(({ key, text }) => fold(`${key}\n${text}`).includes(search))
      .sort((a, b) => (order_by === "key" ? collator.compare(a.key, b.key) : byValue(a, b)));
    if (descending) all.reverse();
    const [from, to] = [Number(cursor), Number(cursor) + limit];
    const next = to < all.length ? String(to) : null;
    return {
      columns: ["key", "value"],
      records: all.slice(from, to),
      total: all.length,
      cursor: next,
    };
  }

  /** @param {string} key @param {unknown} value Nothing deletes the key. */
  async function set(key, value) {
    await app.project.call("set_key_value", { key, value: stringify(value ?? null) });
    await download();
    await rows.refresh();
  }

  /** @type {Editing} */
  const editing = {
    async setCell({ key, value: before }, _column, value) {
      await set(key, value);
      offerUndo(`${value == null ? "Deleted" : "Changed"} ${quoted(key)}`, () => set(key, before));
    },
    async addRow({ key, value }) {
      if (!key || value == null) throw new Error("A pair needs both a key and a value.");
      if (pairs?.has(key)) throw new Error(`The key ${quoted(key)} is already in use.`);
      await set(key, value);
      toast(`Added ${quoted(key)}`);
    },
    deleteRow: (row) => editing.setCell(row, "value", null),
  };

  const about = "Your app saves one with setKeyValue, and reads it with getKeyValue.";
  const rows = new Rows({
    label: "Key-value pairs",
    key: "key",
    parse: parseValue,
    fetch,
    editing: app.canEdit ? editing : undefined,
    whenEmpty: () => (search ? noMatches() : emptyState("key", "No key-value pairs yet", about)),
  });
  const box = searchBox("Search pairs", (text) => {
    search = fold(text.trim());
    rows.restart();
  });
  const add = button("Add pair", () => rows.startRow(), { icon: "plus", kind: "primary" });

  async function check() {
    const changed = await download();
    if (changed) await rows.refresh();
    await sleep((pairs?.size ?? 0) * PAUSE_MS_A_PAIR);
    return changed;
  }
  rows.refresh().then(() => follow(app.project, () => ({ keys: true }), check, live.polling));
  return [
    pageHeader("Key-value pairs", div("facts", size, live.element)),
    div("toolbar", box, app.canEdit && div("actions end", add)),
    div("panel", rows.element),
  ];
}
