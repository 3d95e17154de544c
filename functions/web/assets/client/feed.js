// Hears of other people's writes: by push while a socket can be had, and by polling while it cannot.

import { failedWith } from "./errors.js";
import { stringify } from "./json.js";

/** @import {Project} from "./project.js" */
/** @import {Changes, ChangeType, Row} from "./types.js" */

const BUSY_POLL_MS = 1000;
const IDLE_POLL_MS = 5000;
/** Push does not tell of a dataset's new version, and a socket can die in silence. */
const LIVE_POLL_MS = 30_000;

/**
 * @typedef {object} Polling
 * @property {AbortSignal} signal Ends it.
 * @property {(error: any) => void} onError Hears the first of a run of failures. Polling goes on.
 * @property {() => void} [onRecovery]
 * @property {number} [idleMs] The longest pause.
 * @property {() => boolean} [needsPolling] Whether there may be news that no socket brings.
 */

/** A pause that news can cut short. */
class Timer {
  isLive = false;
  #isRung = false;
  #wake = () => {};

  ring() {
    this.#isRung = true;
    this.#wake();
  }

  /** @param {number} ms */
  async wait(ms) {
    if (!this.#isRung) {
      await new Promise((resolve) => {
        const timeout = setTimeout(resolve, ms);
        this.#wake = () => resolve(clearTimeout(timeout));
      });
    }
    this.#isRung = false;
  }
}

/**
 * Calls `check` often while it reports news, seldom while it does not, and never in a hidden tab.
 * @param {() => Promise<boolean>} check @param {Polling} polling
 */
export async function poll(
  check,
  { signal, onError, onRecovery, idleMs = IDLE_POLL_MS, needsPolling },
  timer = new Timer(),
) {
  let pause = BUSY_POLL_MS;
  let failing = false;
  signal.addEventListener("abort", () => timer.ring());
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
    await timer.wait(timer.isLive && !failing && !needsPolling?.() ? LIVE_POLL_MS : pause);
    while (globalThis.document?.hidden && !signal.aborted) await timer.wait(BUSY_POLL_MS);
  }
}

/**
 * Polls, and after the first success subscribes too. `check` is given what was pushed since its last call.
 * @param {Project} project @param {() => object} topic
 * @param {(pushed: any[]) => Promise<boolean>} check @param {Polling} polling
 */
export function follow(project, topic, check, polling) {
  const timer = new Timer();
  /** @type {unknown[]} */
  const pushed = [];
  let isSubscribed = false;
  const onMessage = (/** @type {unknown} */ payload) => {
    pushed.push(payload);
    timer.ring();
  };
  const onState = (/** @type {boolean} */ isLive) => {
    timer.isLive = isLive;
    if (!isLive) timer.ring();
  };
  // Without a socket, a page still sees its own write at once.
  project.addEventListener("write", () => timer.isLive || timer.ring(), { signal: polling.signal });
  const checkAndSubscribe = async () => {
    const hasNews = await check(pushed.splice(0));
    if (!isSubscribed) project.socket.subscribe({ topic, onMessage, onState }, polling.signal);
    isSubscribed = true;
    return hasNews;
  };
  return poll(checkAndSubscribe, polling, timer);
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

  /** @param {(Changes & {after?: string})[]} pushed */
  async function check(pushed) {
    const news = pushed.slice(pushed.findLastIndex((message) => message.cursor === cursor) + 1);
    if (pushed.length > 0 && news.length === 0) return false;
    // Messages that do not go on from our cursor, or were too large to carry, only say to ask.
    const isUnbroken = news.every(
      ({ after }, at) => after && after === (news[at - 1]?.cursor ?? cursor),
    );
    /** @type {Changes} */
    const reply =
      news.length > 0 && isUnbroken
        ? joined(news)
        : await project.call("get_changes", { table_name, cursor });
    if (reply.cursor === cursor || polling.signal.aborted) return false;
    await listener({ ...reply, reset: reply.reset || cursor === undefined });
    cursor = reply.cursor;
    return true;
  }
  return follow(project, () => ({ table_name, cursor }), check, polling);
}

/** @param {Changes[]} parts @returns {Changes} */
const joined = (parts) => ({
  changes: parts.flatMap((part) => part.changes),
  cursor: parts[parts.length - 1].cursor,
  reset: parts.some((part) => part.reset),
});

/**
 * Reports a key's value at first, and then whenever it is another.
 * @param {Project} project @param {string} key
 * @param {(value: any) => void} onValue @param {Polling} polling
 */
export function watchKey(project, key, onValue, polling) {
  /** @type {string | undefined} */
  let known;

  /** @param {{value?: unknown}[]} pushed */
  async function check(pushed) {
    const last = pushed.at(-1);
    const value =
      last && "value" in last ? last.value : await project.call("get_key_value", { key });
    if (stringify(value) === known) return false;
    known = stringify(value);
    queueMicrotask(() => polling.signal.aborted || onValue(value ?? undefined));
    return true;
  }
  return follow(project, () => ({ key }), check, polling);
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
