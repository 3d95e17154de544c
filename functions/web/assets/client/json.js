// JSON that keeps long whole numbers. The server stores 64 bits, and a JavaScript number holds 53.

import { DatablockError } from "./errors.js";

/** Marks a long number while it passes through `JSON` as a string. No stored text can guess it. */
const MARK = `long${Math.random().toString(36).slice(2)}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Like `JSON.parse`, but a whole number that a double would round is a `BigInt`.
 * @param {string} text @returns {any}
 */
export function parseExact(text) {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    /^-?\d{16,}$/.test(token) && String(Number(token)) !== token ? `"${MARK}${token}"` : token,
  );
  return JSON.parse(marked, (_, value) =>
    typeof value === "string" && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value,
  );
}

/** Like `JSON.stringify`, but a `BigInt` is written as a number. @param {unknown} value */
export function stringify(value) {
  const text = JSON.stringify(value, (_, it) => (typeof it === "bigint" ? MARK + it : it));
  return text?.replace(MARKED, "$1");
}

/** Whether it holds a number that may have been rounded when it was read.
 * @param {unknown} value @returns {boolean}
 */
export function mayBeRounded(value) {
  if (typeof value === "object" && value !== null) return Object.values(value).some(mayBeRounded);
  return typeof value === "number" && Math.abs(value) >= 2 ** 53 && Math.abs(value) <= 2 ** 64;
}

/**
 * A value that is being written back, with the digits that reading it rounded away.
 * @param {any} value @param {any} stored From `parseExact`. @returns {any}
 */
export function withStoredDigits(value, stored) {
  if (!mayBeRounded(value)) return value;
  if (typeof stored === "bigint" && typeof value === "number") {
    if (Number(stored) === value) return stored;
    const msg = `${stored} is too long for JavaScript to calculate with. Give a BigInt or text.`;
    throw new DatablockError(msg, "BAD_REQUEST");
  }
  if (typeof value !== "object") return value;
  if (Array.isArray(value)) {
    // The items of a list may have moved.
    const isSame = (/** @type {unknown} */ item) => (/** @type {unknown} */ old) =>
      typeof old === "bigint" && Number(old) === item;
    const olds = Array.isArray(stored) ? [...stored] : [];
    return value.map((item, at) => {
      const moved = olds.findIndex(isSame(item));
      if (moved < 0) return withStoredDigits(item, stored?.[at]);
      return olds.splice(moved, 1)[0];
    });
  }
  const fields = Object.entries(value);
  return Object.fromEntries(
    fields.map(([name, it]) => [name, withStoredDigits(it, stored?.[name])]),
  );
}
