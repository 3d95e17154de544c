// The library as students see it. The manifest editor shows the same thing as its preview.

import { badge, emptyState, searchBox } from "./controls.js";
import { div, fill, h, span } from "./dom.js";
import { fold } from "./values.js";

/** @import {Entry, Manifest} from "../client/types.js" */
/** @import {Child} from "./dom.js" */

/** @param {string} text */
const wordsOf = (text) => fold(text).match(/[\p{L}\p{N}]+/gu) ?? [];

/** The server stores any JSON as a manifest's entries, so only those with a name are used.
 * @template {{name: string}} T @param {T[]} list
 */
export const named = (list) => list.filter((item) => typeof item?.name === "string");

/**
 * @param {Manifest} manifest
 * @param {object} options
 * @param {(entry: Entry) => Child} [options.facts]
 * @param {(entry: Entry) => Child[]} [options.actions]
 * @param {boolean} [options.unpublished] Shows what students do not see yet, too.
 */
export function catalogue(manifest, { facts, actions, unpublished = false }) {
  const visible = (/** @type {{published?: boolean}} */ item) => unpublished || item.published;
  const entries = new Map(
    named(manifest.tables)
      .filter(visible)
      .map((e) => [e.name, e]),
  );
  const categories = named(manifest.categories)
    .filter(visible)
    .map(({ name, description, datasets }) => {
      const listed = Array.isArray(datasets) ? datasets : [];
      return {
        name,
        description,
        entries: listed.flatMap((dataset) => entries.get(dataset) ?? []),
      };
    })
    .filter((category) => category.entries.length > 0);
  const results = div("catalogue-results");
  let words = wordsOf("");
  /** @type {string | undefined} */
  let only;

  /** Each word searched for must start a word of the entry. @param {Entry} entry */
  function matches(entry) {
    const own = wordsOf(`${entry.name} ${entry.description ?? ""}`);
    return words.every((word) => own.some((other) => other.startsWith(word)));
  }

  /** @param {Entry} entry */
  function card(entry) {
    const href = /^https?:\/\//i.test(String(entry.docUrl)) && entry.docUrl;
    const link = href && h("a", { href, target: "_blank", rel: "noreferrer" }, "About this data");
    return h(
      "article",
      { class: "card", "aria-label": entry.name },
      h("h3", {}, entry.name, !entry.published && badge("Unpublished", "warn")),
      h("p", {}, String(entry.description ?? ""), " ", link || null),
      facts?.(entry),
      actions && div("actions", actions(entry)),
    );
  }

  function draw() {
    const sections = categories
      .filter(({ name }) => only === undefined || name === only)
      .map((category) => ({ ...category, found: category.entries.filter(matches) }))
      .filter(({ found }) => found.length > 0)
      .map(({ name, description, found }) => {
        const title = div("facts", h("h2", {}, name), span("hint", String(description ?? "")));
        return h("section", {}, title, div("cards", found.map(card)));
      });
    const none =
      categories.length === 0
        ? emptyState("book", "The library is empty", "No datasets have been published yet.")
        : emptyState("search", "No datasets match", "Try another word, or another category.");
    fill(results, sections.length > 0 ? sections : none);
  }

  const pills = [undefined, ...categories.map(({ name }) => name)].map((name) => {
    const onclick = () => {
      only = name;
      for (const other of pills) other.ariaPressed = String(other === pill);
      draw();
    };
    const props = { type: "button", class: "pill", "aria-pressed": String(name === only), onclick };
    const pill = h("button", props, name ?? "All");
    return pill;
  });
  const search = searchBox("Search datasets", (text) => {
    words = wordsOf(text);
    draw();
  });
  draw();
  const group = h("div", { class: "chips", role: "group", "aria-label": "Category" }, pills);
  return div("catalogue", categories.length > 0 && div("toolbar", search, group), results);
}
