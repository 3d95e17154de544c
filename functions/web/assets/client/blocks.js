// The blocks that student code calls: checks on their arguments, a rate limit, and warnings.

import { DatablockError } from "./errors.js";

/** @import {Failed, Storage} from "../../client.js" */
/** @import {Cell, ChangeType, Fields, Row} from "./types.js" */

const MAX_CALLS = 600;
const WINDOW_MS = 60_000;

/**
 * Each block returns a promise that never rejects: a failure goes to `onError`, or to `warn`.
 * @param {Storage} storage
 * @param {object} [options]
 * @param {boolean} [options.recordEvents] Adds the `onRecordEvent` block.
 * @param {(message: string) => void} [options.warn] Writes to the student's console.
 */
export function initBlocks(storage, { recordEvents = false, warn = console.warn } = {}) {
  const admit = rateLimit();

  /** @param {string} block @param {Failed} [onError] @returns {Failed} */
  const reporter = (block, onError) => onError ?? ((error) => warn(`${block}(): ${error.msg}`));

  /**
   * @template T
   * @param {string} block @param {() => Promise<T>} action
   * @param {(value: T) => void} [callback] @param {Failed} [onError]
   */
  async function run(block, action, callback, onError) {
    let value;
    try {
      admit();
      value = await action();
    } catch (error) {
      reporter(block, onError)(/** @type {DatablockError} */ (error));
      return undefined;
    }
    callback?.(value);
    return value;
  }

  /** @param {string} table @param {(record: Row, type: ChangeType) => void} callback */
  function onRecordEvent(table, callback, includeAll = false) {
    storage.onRecordEvent(table, callback, reporter("onRecordEvent"), includeAll);
  }

  return {
    /** @param {string} key @param {unknown} value @param {() => void} [callback] @param {Failed} [onError] */
    setKeyValue: (key, value, callback, onError) =>
      run("setKeyValue", () => storage.setKeyValue(key, value), callback, onError),

    /** @param {string} key @param {(value: any) => void} [callback] @param {Failed} [onError] */
    getKeyValue: (key, callback, onError) =>
      run("getKeyValue", () => storage.getKeyValue(key), callback, onError),

    /** @param {string} key @param {unknown} value @param {(worked: boolean) => void} [resume] */
    async setKeyValueSync(key, value, resume) {
      const write = () => storage.setKeyValue(key, value).then(() => true);
      return resumed((await run("setKeyValueSync", write)) ?? false, resume);
    },

    /** @param {string} key @param {(value: any) => void} [resume] */
    getKeyValueSync: async (key, resume) =>
      resumed(await run("getKeyValueSync", () => storage.getKeyValue(key)), resume),

    /** @param {string} table @param {Fields} record @param {(record: Row) => void} [callback] @param {Failed} [onError] */
    createRecord(table, record, callback, onError) {
      const create = () => {
        need(record?.id === undefined, "The record must not have an id. The table gives it one.");
        return storage.createRecord(table, record);
      };
      return run("createRecord", create, callback, onError);
    },

    /** @param {string} table @param {Fields} [terms] @param {(records: Row[]) => void} [callback] @param {Failed} [onError] */
    readRecords: (table, terms, callback, onError) =>
      run("readRecords", () => storage.readRecords(table, terms), callback, onError),

    /** @param {string} table @param {Row} record @param {(record: Row | null, success: boolean) => void} [callback] @param {Failed} [onError] */
    updateRecord(table, record, callback, onError) {
      const update = () => storage.updateRecord(table, withId(record));
      return run("updateRecord", update, (saved) => callback?.(saved, saved !== null), onError);
    },

    /** @param {string} table @param {Row} record @param {(success: boolean) => void} [callback] @param {Failed} [onError] */
    deleteRecord: (table, record, callback, onError) =>
      run("deleteRecord", () => storage.deleteRecord(table, withId(record)), callback, onError),

    /** @param {string} table @param {string} column @param {(cells: Cell[]) => void} [resume] */
    async getColumn(table, column, resume) {
      const cells = await run("getColumn", () => storage.getColumn(table, column));
      if (cells === null) warn(`getColumn(): There is no table called "${table}".`);
      if (cells?.length === 0) warn(`getColumn(): "${table}" has nothing in a column "${column}".`);
      return resumed(cells ?? [], resume);
    },

    ...(recordEvents ? { onRecordEvent } : {}),
  };
}

/**
 * App Lab's interpreter waits for a block that returns a value until `resume` is called.
 * @template T @param {T} value @param {(value: T) => void} [resume]
 */
function resumed(value, resume) {
  resume?.(value);
  return value;
}

/** @param {boolean} holds @param {string} msg */
function need(holds, msg, type = "INVALID_RECORD") {
  if (!holds) throw new DatablockError(msg, type);
}

/** @param {Row} record */
function withId(record) {
  need(record?.id !== undefined, "The record needs an id, to say which one you mean.");
  return record;
}

function rateLimit() {
  /** @type {number[]} */
  const calls = [];
  return () => {
    const now = performance.now();
    while (calls.length > 0 && now - calls[0] >= WINDOW_MS) calls.shift();
    const msg = `An app may use data blocks ${MAX_CALLS} times a minute. Is one inside a loop?`;
    need(calls.length < MAX_CALLS, msg, "RATE_LIMITED");
    calls.push(now);
  };
}
