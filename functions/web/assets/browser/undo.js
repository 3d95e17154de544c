// Undo: offered right after an action, and from the history for as long as the server keeps it.

import { failedWith } from "../client/errors.js";
import { button, emptyState, plainTable } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { openDialog, toast } from "../ui/overlays.js";
import { ago, count } from "../ui/values.js";

/** @import {Place} from "../ui/shell.js" */
/** @import {App} from "./main.js" */

/** @typedef {{id: string, action: string, table_name: string | null, at: number}} UndoPoint */

/** @typedef {{from: number, to: number, updated: number, deleted: number}} Run */
/** @typedef {{what: string, table: string | null, at: number, undo: () => Promise<string | void>}} Change */

/** @type {{[action: string]: string | undefined}} */
const ACTION_NAMES = {
  clear_all_data: "Cleared all data",
  clear_table: "Cleared the table",
  coerce_column: "Converted a column",
  delete_column: "Deleted a column",
  delete_table: "Deleted the table",
  import_csv: "Imported a file",
  import_nested: "Imported related tables",
  migrate_firebase: "Loaded from Firebase",
  migrate_firestore: "Loaded from Firestore",
  rename_column: "Renamed a column",
  restore_records: "Restored rows",
  undo: "Undid a change",
};

/** @param {string} done @param {() => Promise<string | void>} undo May give what to say afterwards. */
export function offerUndo(done, undo) {
  const action = async () => {
    const said = await undo();
    toast(said ?? "Undone");
  };
  toast(done, { offer: { text: "Undo", action } });
}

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

/** @param {App} app @param {Pick<UndoPoint, "id" | "table_name">} point */
async function restore(app, { id, table_name }) {
  await app.project.call("undo", { id });
  await app.reload(table_name === null ? undefined : { table: table_name });
}

/**
 * Runs a bulk action, and offers the undo point that it left, if it replaced anything.
 * @param {App} app @param {string} done @param {string} action
 * @param {{table_name?: string}} params
 * @param {Place} [place] Where to go afterwards, when the list of tables may have changed.
 */
export async function undoable(app, done, action, params, place) {
  const id = await app.project.callUndoable(action, params);
  if (place) await app.reload(place);
  if (id) offerUndo(done, () => restore(app, { id, table_name: params.table_name ?? null }));
  else toast(done);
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
    undo: () => restore(app, point),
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
