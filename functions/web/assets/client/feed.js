// Hears of other people's writes by polling, so that no connection stays open.

import { sleep } from "./connection.js";
import { failedWith } from "./errors.js";

/** @import {Project} from "./project.js" */
/** @import {Changes, ChangeType, Row} from "./types.js" */

const BUSY_POLL_MS = 1000;
const IDLE_POLL_MS = 5000;

/**
 * @typedef {object} Polling
 * @property {AbortSignal} signal Ends it.
 * @property {(error: any) => void} onError Hears the first of a run of failures. Polling goes on.
 * @property {() => void} [onRecovery]
 * @property {number} [idleMs] The longest pause.
 */

/**
 * Calls `check` often while it reports news, seldom while it does not, and never in a hidden tab.
 * @param {() => Promise<boolean>} check @param {Polling} polling
 */
export async function poll(check, { signal, onError, onRecovery, idleMs = IDLE_POLL_MS }) {
  let pause = BUSY_POLL_MS;
  let failing = false;
  while (!signal.aborted) {
    try {
      pause = (await check()) ? BUSY_POLL_MS : Math.min(pause * 1.25, idleMs);
      if (failing) onRecovery?.();
      failing = false;
    } catch (error) {
      if (!failing && !signal.aborted) onError(error);
      failing = true;
      pause = idleMs;
    }
    do await sleep(pause);
    while (globalThis.document?.hidden && !signal.aborted);
  }
}

/**
 * Calls `listener` with a reset at first, and then whenever the table changes. If the listener
 * fails, it hears of the same changes again.
 * @param {Project} project @param {string} table_name
 * @param {(changes: Changes) => unknown} listener @param {Polling} polling
 */
export function watchTable(project, table_name, listener, polling) {
  /** @type {string | undefined} */
  let cursor;
  return poll(async () => {
    /** @type {Changes} */
    const reply = await project.call("get_changes", { table_name, cursor });
    if (reply.cursor === cursor || polling.signal.aborted) return false;
    await listener({ ...reply, reset: reply.reset || cursor === undefined });
    cursor = reply.cursor;
    return true;
  }, polling);
}

/**
 * Reports each record that is created, updated or deleted. It keeps a copy of the table, so that
 * a reset, after an import or a long absence, also becomes one event for each changed record.
 * @param {Project} project @param {string} table_name
 * @param {(record: Row, type: ChangeType) => void} onRecord
 * @param {Polling & {includeAll: boolean}} options
 */
export function watchRecords(project, table_name, onRecord, options) {
  /** @type {Map<number, string>} */
  const known = new Map();
  let quiet = !options.includeAll;

  /** @param {number} id @param {Row} [record] Absent when it is gone. */
  function note(id, record) {
    const [before, now] = [known.get(id), record && JSON.stringify(Object.entries(record).sort())];
    if (before === now) return;
    if (now) known.set(id, now);
    else known.delete(id);
    const type = !now ? "delete" : before ? "update" : "create";
    // In a task of its own, so that a callback that throws does not cost the others their event.
    if (!quiet) queueMicrotask(() => options.signal.aborted || onRecord(record ?? { id }, type));
  }

  async function readAgain() {
    const records = await project.readAll({ table_name }).catch((error) => {
      if (failedWith(error, "TABLE_NOT_FOUND")) return [];
      throw error;
    });
    const present = new Set(records.map((record) => record.id));
    for (const id of known.keys()) if (!present.has(id)) note(id);
    for (const record of records) note(record.id, record);
    quiet = false;
  }

  /** @param {Changes} reply */
  async function listener({ changes, reset }) {
    if (reset) return readAgain();
    for (const { type, record } of changes) note(record.id, type === "delete" ? undefined : record);
  }
  return watchTable(project, table_name, listener, options);
}
