// Cells on the clipboard, as the tab-separated text that spreadsheets use.

import { parseExact, stringify } from "../client/json.js";

/** Between two grids, each cell keeps its type. */
const OWN_TYPE = "application/x-datablock-cells";
/** A spreadsheet would run such text as a formula, unless an apostrophe comes first. */
const FORMULA = /^[=+\-@]/;
const FIELD = /(?:"((?:[^"]|"")*)"|([^\t\n]*))([\t\n])/gy;

/** @param {DataTransfer} clipboard @param {unknown[][]} block */
export function writeBlock(clipboard, block) {
  /** @param {unknown} value */
  function field(value) {
    if (typeof value !== "string") return value == null ? "" : stringify(value);
    const text = FORMULA.test(value) ? `'${value}` : value;
    return /["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }
  clipboard.setData("text/plain", block.map((row) => row.map(field).join("\t")).join("\n"));
  clipboard.setData(OWN_TYPE, stringify(block.map((row) => row.map((value) => ({ value })))));
}

/** @param {DataTransfer} clipboard @param {(typed: string) => unknown} parse @returns {unknown[][]} */
export function readBlock(clipboard, parse) {
  /** @type {{value: unknown}[][] | null} */
  const own = parseExact(clipboard.getData(OWN_TYPE) || "null");
  if (own) return own.map((row) => row.map((cell) => cell.value));
  const text = clipboard.getData("text/plain").replace(/\r\n?/g, "\n").replace(/\n?$/, "\n");
  /** @type {unknown[][]} */
  const block = [[]];
  for (const [, quoted, bare, end] of text.matchAll(FIELD)) {
    const field = quoted?.replaceAll('""', '"') ?? bare;
    const isGuarded = field.startsWith("'") && FORMULA.test(field.slice(1));
    // Spreadsheets spell true and false in capitals.
    block
      .at(-1)
      ?.push(
        isGuarded
          ? field.slice(1)
          : parse(field.replace(/^(TRUE|FALSE)$/, (it) => it.toLowerCase())),
      );
    if (end === "\n") block.push([]);
  }
  return block.slice(0, -1);
}
