// Undo: step by step through this page's own changes, and from the history for as long as the server keeps it.

import { failedWith } from "../client/errors.js";
import { button, emptyState, iconButton, plainTable } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { dismissToast, openDialog, toast } from "../ui/overlays.js";
import { ago, count } from "../ui/values.js";

/** @import {Place} from "../ui/shell.js" */
/** @import {Reversal, Step} from "../ui/undo-stack.js" */
/** @import {App} from "./main.js" */

/** @typedef {{id: string, action: string, table_name: string | null, at: number}} UndoPoint */

/** @typedef {{from: number, to: number, updated: number, deleted: number}} Run */
/** @typedef {{what: string, table: string | null, at: number, undo: () => Promise<string | void>}} Change */

/** @type {{[action: string]: string | undefined}} */
const ACTION_NAMES = {
  calculate: "Calculated a column",
  change_case: "Changed case",
  clear_all_data: "Cleared all data",
  clear_table: "Cleared the table",
  coerce_column: "Converted a column",
  delete_column: "Deleted a column",
  delete_records: "Deleted rows",
  delete_table: "Deleted the table",
  follow_dataset: "Followed the library again",
  import_csv: "Imported a file",
  import_nested: "Imported related tables",
  merge: "Merged spellings",
  migrate_firebase: "Loaded from Firebase",
  migrate_mysql: "Loaded from MySQL",
  import_project: "Replaced with a copy",
  migrate_firestore: "Loaded from Firestore",
  remove_duplicates: "Removed duplicate rows",
  remove_empty_columns: "Removed empty columns",
  rename_column: "Renamed a column",
  replace: "Found and replaced",
  restore_records: "Restored rows",
  trim: "Trimmed spaces",
  undo: "Undid a change",
};

/** @param {App} app @param {"undo" | "redo"} way */
async function step(app, way) {
  dismissToast();
  if (await app.steps[way]()) toast(way === "undo" ? "Undone" : "Redone");
}

/** @param {App} app @param {Step} change @param {string} [done] What to say, with an offer to undo it. */
export function remember(app, change, done) {
  app.steps.push(change);
  if (done) toast(done, { offer: { text: "Undo", action: () => step(app, "undo") } });
  else dismissToast();
}

/** @param {App} app @param {AbortSignal} signal */
export function undoButtons(app, signal) {
  const undo = iconButton("undo", "Undo the last change", () => void step(app, "undo"));
  const redo = iconButton("redo", "Redo", () => void step(app, "redo"));
  const draw = () => {
    undo.ariaDisabled = String(app.steps.done.length === 0);
    redo.ariaDisabled = String(app.steps.undone.length === 0);
  };
  app.steps.addEventListener("change", draw, { signal });
  draw();
  return [undo, redo];
}

/** @param {App} app */
export function listenForUndoKeys(app) {
  addEventListener("keydown", (event) => {
    const [key, isTyping] = [
      event.key?.toLowerCase(),
      document.activeElement?.matches("input, textarea, dialog *"),
    ];
    if (!(event.ctrlKey || event.metaKey) || !["y", "z"].includes(key) || isTyping) return;
    event.preventDefault();
    step(app, key === "z" && !event.shiftKey ? "undo" : "redo");
  });
}

/** An undo leaves a point too, which redoes. @param {App} app @param {string | null} id @returns {Reversal} */
export const reversalOf = (app, id) => async () =>
  reversalOf(app, id && (await app.project.callUndoable("undo", { id })).point);

/**
 * Every entry of a list that the server gives in parts, newest first.
 * @template T
 * @param {(last?: T) => Promise<T[]>} earlierThan
 */
async function allPages(earlierThan) {
  /** @type {T[]} */
  const entries = [];
  for (let page = await earlierThan(); page.length > 0; page = await earlierThan(page.at(-1))) {
    entries.push(...page);
  }
  return entries;
}

/** @param {string | null | undefined} table */
const placeOf = (table) => (table == null ? undefined : { table });

/**
 * Runs a bulk action, and offers the undo point that it left, if it replaced anything.
 * @param {App} app @param {string | ((reply: any) => string)} done @param {string} action
 * @param {{table_name?: string}} params
 * @param {Place} [place] Where to go afterwards, when the list of tables may have changed.
 */
export async function undoable(app, done, action, params, place) {
  const { point, reply } = await app.project.callUndoable(action, params);
  const text = typeof done === "string" ? done : done(reply);
  if (point)
    remember(app, { reversal: reversalOf(app, point), place: placeOf(params.table_name) }, text);
  else toast(text);
  if (place) await app.reload(place);
}

/** @param {App} app @returns {Promise<Change[]>} */
async function actions(app) {
  /** @param {UndoPoint} [last] */
  const earlierThan = (last) => app.project.call("get_undo_points", { before: last?.id });
  const points = await allPages(earlierThan);
  return points.map((point) => ({
    what: ACTION_NAMES[point.action] ?? point.action,
    table: point.table_name,
    at: point.at,
    async undo() {
      const place = placeOf(point.table_name);
      app.steps.push({ reversal: await reversalOf(app, point.id)(), place });
      await app.reload(place);
    },
  }));
}

/** @param {App} app @param {string} table_name @returns {Promise<Change[]>} */
async function rowWrites(app, table_name) {
  /** @param {Run} run */
  function change({ from, to, updated, deleted }) {
    const parts = [updated && count(updated, "row edit"), deleted && count(deleted, "deleted row")];
    const undo = async () => {
      const span = { table_name, since: from, until: to };
      const { restored } = await app.project.call("restore_records", span);
      await app.reload({ table: table_name });
      return restored > 0 ? `Restored ${count(restored, "row")}` : "Those rows are back already";
    };
    return { what: parts.filter(Boolean).join(" and "), table: table_name, at: to, undo };
  }
  /** @param {Run} [last] */
  const earlierThan = (last) =>
    app.project.call("get_record_history", { table_name, before: last?.from });
  try {
    return (await allPages(earlierThan)).map(change);
  } catch (error) {
    if (failedWith(error, "TABLE_NOT_FOUND")) return [];
    throw error;
  }
}

/** @param {App} app */
export async function openHistory(app) {
  /** @param {Change} change */
  function line({ what, table, at, undo }) {
    const take = async () => {
      dialog.close();
      toast((await undo()) ?? "Undone");
    };
    return [what, table ?? "All tables", ago(at), button("Undo", take)];
  }
  const lists = [actions(app), ...app.tables.map((table) => rowWrites(app, table))];
  const changes = (await Promise.all(lists)).flat().sort((a, b) => b.at - a.at);
  const about = "Undo brings back what a change replaced, whoever made it. An undo can be undone.";
  const none = "Edits, deletions and imports are listed here for 7 days.";
  const content =
    changes.length === 0
      ? [emptyState("history", "Nothing to undo", none)]
      : [
          h("p", {}, about),
          plainTable("Changes", ["Change", "Table", "When", ""], changes.map(line)),
        ];
  const dialog = openDialog("Undo history", content, { size: "wide" });
}
