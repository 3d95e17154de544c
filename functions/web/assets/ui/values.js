// How values are typed in and shown.

import { parseExact, stringify } from "../client/json.js";
import { span } from "./dom.js";

/** @import {Cell} from "../client/types.js" */

/**
 * Reads typed text as JSON if it is JSON, and as text if not. Nothing gives `undefined`.
 * @param {string} typed @returns {unknown}
 */
export function parseValue(typed) {
  const text = typed.trim();
  if (text === "" || text === "undefined") return undefined;
  try {
    const value = parseExact(text);
    // A long run of digits is a code, which an app would read rounded if it were a number.
    const isLost =
      typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value));
    return isLost ? text : value;
  } catch {
    return text;
  }
}

/** A cell holds no list or object, so `[1]` is text. @param {string} typed */
export function parseCell(typed) {
  const value = parseValue(typed);
  const nested = typeof value === "object" && value !== null;
  return /** @type {Cell | undefined} */ (nested ? typed.trim() : value);
}

/**
 * The text that `parse` reads back as this value. Only text that needs quotes gets them.
 * @param {unknown} value @param {(typed: string) => unknown} [parse]
 */
export function toText(value, parse = parseCell) {
  if (value === undefined) return "";
  const bare = typeof value === "string" && !/[\r\n]/.test(value) && parse(value) === value;
  return bare ? value : stringify(value);
}

/** @param {unknown} value @returns {value is number | bigint} */
export const isNumber = (value) => typeof value === "number" || typeof value === "bigint";

/** Text without what a search ignores: case, accents and Unicode form. @param {string} text */
export const fold = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();

/** @param {unknown} value @param {(typed: string) => unknown} [parse] */
export const showValue = (value, parse) =>
  span(
    `value ${value === null ? "null" : isNumber(value) ? "number" : typeof value}`,
    toText(value, parse),
  );

/** @param {number} number */
export const formatNumber = (number) =>
  number.toLocaleString("en-US", { maximumSignificantDigits: 15 });

/** To three digits, or a whole number if it has more. @param {number} number */
export const rounded = (number) =>
  formatNumber(Math.abs(number) < 100 ? Number(number.toPrecision(3)) : Math.round(number));

/** "1 row", "2,000 rows". @param {number} number @param {string} noun */
export const count = (number, noun) => `${formatNumber(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} name */
export const quoted = (name) => `“${name}”`;

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const SECONDS_IN = [
  ["year", 31_557_600],
  ["month", 2_629_800],
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];

/** "3 days ago". @param {string | number} time As `Date` takes it. */
export function ago(time) {
  const seconds = (new Date(time).getTime() - Date.now()) / 1000;
  const found = SECONDS_IN.find(([, length]) => Math.abs(seconds) >= length);
  if (!found) return "just now";
  return new Intl.RelativeTimeFormat("en").format(Math.trunc(seconds / found[1]), found[0]);
}
