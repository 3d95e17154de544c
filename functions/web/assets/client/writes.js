// Keeps one page's writes in order. Sent together, they would be applied as they happened to arrive.

import { DatablockError } from "./errors.js";
import { parseExact } from "./json.js";

/** @import {Write} from "./types.js" */

/** @typedef {{[name: string]: any}} Params */

const MAX_WRITES = 50;
const MAX_TABLES = 10;
/** Well within a batch's limit, even in three-byte characters. */
const MAX_CHARACTERS = 100_000;

/** The actions that a batch can stand in for. @type {{[action: string]: ((params: Params) => Write) | undefined}} */
const AS_WRITE = {
  create_record: ({ table_name, record_json }) => ({
    op: "create",
    table_name,
    record: parseExact(record_json),
  }),
  update_record: ({ table_name, record_id, record_json }) => ({
    op: "update",
    table_name,
    record: { ...parseExact(record_json), id: record_id },
  }),
  delete_record: ({ table_name, record_id }) => ({ op: "delete", table_name, id: record_id }),
  set_key_value: ({ key, value }) => ({ op: "set_key", key, value: parseExact(value) }),
  increment_key_value: ({ key, by }) => ({ op: "increment", key, by }),
};

/**
 * @typedef {object} Waiting
 * @property {() => Promise<any>} send Sends it by itself.
 * @property {Write} [write] The same as one write of a batch.
 * @property {number} characters
 * @property {(result: any) => void} resolve
 * @property {(error: unknown) => void} reject
 */

/**
 * One request is under way at a time. The writes that wait meanwhile share the next, so a loop of
 * hundreds takes a dozen requests.
 */
export class WriteQueue {
  /** @type {Waiting[]} */
  #waiting = [];
  #isSending = false;
  #sendBatch;

  /** @param {(writes: Write[]) => Promise<unknown[]>} sendBatch */
  constructor(sendBatch) {
    this.#sendBatch = sendBatch;
  }

  /**
   * @template T @param {() => Promise<T>} send
   * @param {string} [action] With `params`, what `send` sends. @param {Params} [params]
   * @returns {Promise<T>}
   */
  add(send, action = "", params = {}) {
    return new Promise((resolve, reject) => {
      const text = params.record_json ?? params.value ?? "";
      const write = isSendable(action, text) ? AS_WRITE[action]?.(params) : undefined;
      this.#waiting.push({ send, write, characters: text.length, resolve, reject });
      if (!this.#isSending) this.#drain();
    });
  }

  async #drain() {
    this.#isSending = true;
    while (this.#waiting.length > 0) {
      const together = this.#waiting.splice(0, howManyFit(this.#waiting));
      if (together.length > 1 && (await this.#tryBatch(together))) continue;
      for (const { send, resolve, reject } of together) await send().then(resolve, reject);
    }
    this.#isSending = false;
  }

  /** False if it was refused. Nothing was applied then, and each write must get its own answer.
   * @param {Waiting[]} together
   */
  async #tryBatch(together) {
    try {
      const results = await this.#sendBatch(together.flatMap(({ write }) => write ?? []));
      for (const [at, { resolve }] of together.entries()) resolve(results[at]);
    } catch (error) {
      const status = error instanceof DatablockError ? error.status : 0;
      if (status >= 400 && status < 500 && status !== 429) return false;
      for (const { reject } of together) reject(error);
    }
    return true;
  }
}

/** What is not a record goes by itself, to be refused in the usual words.
 * @param {string} action @param {string} text
 */
function isSendable(action, text) {
  const isRecord = action === "create_record" || action === "update_record";
  return !isRecord || text.startsWith("{");
}

/** @param {Waiting[]} waiting */
function howManyFit(waiting) {
  const tables = new Set();
  let characters = 0;
  const isPast = (/** @type {Waiting} */ { write, characters: more }, /** @type {number} */ at) => {
    if (write && "table_name" in write) tables.add(write.table_name);
    characters += more;
    return !write || at === MAX_WRITES || tables.size > MAX_TABLES || characters > MAX_CHARACTERS;
  };
  const end = waiting.findIndex(isPast);
  return end < 0 ? waiting.length : Math.max(end, 1);
}
