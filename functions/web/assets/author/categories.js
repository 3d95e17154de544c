// A category typed with another case or spacing is more likely a slip than a new one.

import { eitherOr } from "../ui/controls.js";
import { openDialog } from "../ui/overlays.js";
import { fold, quoted } from "../ui/values.js";

/** @param {string} name */
const plain = (name) => fold(name).replace(/\s+/g, " ").trim();

/** Another of the names that differs from it only in that way. @param {string} name @param {string[]} names */
const lookalike = (name, names) =>
  names.find((other) => other !== name && plain(other) === plain(name));

/**
 * Gives the category that is meant, or nothing if the author would rather not say yet.
 * @param {string} typed @param {string[]} names @returns {Promise<string | undefined>}
 */
export async function confirmCategory(typed, names) {
  const existing = lookalike(typed, names);
  if (existing === undefined || names.includes(typed)) return typed;
  const { labels, isFirst } = eitherOr("category", [
    `Put it in ${quoted(existing)}`,
    `Make a second category, ${quoted(typed)}`,
  ]);
  return new Promise((resolve) => {
    const submit = { text: "Go on", action: () => resolve(isFirst() ? existing : typed) };
    openDialog(`There is already a category ${quoted(existing)}`, labels, { submit }).closed.then(
      () => resolve(undefined),
    );
  });
}
