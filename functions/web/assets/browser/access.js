// Who may use a project's data: its rules, shown and changed in plain words.

import {
  badge,
  button,
  errorState,
  field,
  input,
  loadingState,
  pageHeader,
  plainTable,
  select,
} from "../ui/controls.js";
import { div, fill, h } from "../ui/dom.js";
import { openDialog, toast } from "../ui/overlays.js";
import { describe, INHERIT, PARTIES, PRESETS, presetOf, split, VERBS } from "./rules.js";

/** @import {App} from "./main.js" */
/** @import {Permissions, Who} from "./rules.js" */

/** @typedef {{default: Required<Permissions>, tables: {[name: string]: Permissions}, keys: Permissions, graphql: Who}} Access */

/**
 * What one line of rules is about.
 * @typedef {object} Subject
 * @property {string} name
 * @property {Permissions} own
 * @property {boolean} inherits
 * @property {boolean} hasColumns
 * @property {(permissions: Permissions) => object} change The parameters that set them.
 */

/** A choice that leaves a list of parties as it is. Only `set_access` can make one. */
const AS_IT_IS = "";
const SAME_AS_DEFAULT = "Same as the default";
const CUSTOM = "Something else";

/** @param {App} app */
export function accessView(app) {
  const body = div("access", loadingState());

  async function load() {
    try {
      const [access, schema] = await Promise.all([
        app.project.call("get_access"),
        app.project.call("get_schema"),
      ]);
      const focused = body.querySelector("button:focus")?.ariaLabel;
      fill(body, rulesTable(access), graphqlCard(access.graphql, schema !== null));
      [...body.querySelectorAll("button")]
        .find((it) => focused && it.ariaLabel === focused)
        ?.focus();
    } catch (error) {
      fill(body, errorState(error, load));
    }
  }

  /** @param {string} action @param {{}} params @param {string} done */
  async function save(action, params, done) {
    await app.project.call(action, params);
    toast(done);
    // After the dialog has closed, and given the focus back.
    setTimeout(load);
  }

  /** @param {Access} access */
  function rulesTable(access) {
    const row = (/** @type {Subject} */ subject) => {
      const change = () =>
        editRules(subject, access, (params) => save("set_access", params, "Rules saved"));
      const who = VERBS.map(([verb]) => {
        const text = describe(effective(subject, verb, access));
        return subject.own[verb] ? text : h("span", { class: "hint" }, text);
      });
      const edit =
        app.canEdit && button("Change", change, { label: `Change the rules for ${subject.name}` });
      return [h("strong", {}, subject.name), ...who, edit];
    };
    const head = ["Data", ...VERBS.map(([, text]) => text), ""];
    return [
      plainTable("Rules", head, subjects(access, app.tables).map(row)),
      h("p", { class: "hint" }, "Grey rules come from the default."),
    ];
  }

  /** @param {Who} who @param {boolean} isPinned */
  function graphqlCard(who, isPinned) {
    const change = () => {
      const picker = partyPicker("Who can use GraphQL", who, {
        inherits: false,
        hasColumns: false,
      });
      const note = h(
        "p",
        { class: "hint" },
        "They can see the names and types of every table and column. The rules above still decide which rows they get. Opening it pins the schema.",
      );
      const action = () => save("set_access", { graphql: picker.value() }, "Rules saved");
      openDialog("GraphQL", [picker.element, note], { submit: { text: "Save", action } });
    };
    const pin = () => save("pin_schema", {}, "Schema pinned");
    const unpin = () => save("unpin_schema", {}, "Schema unpinned");
    const about = isPinned
      ? "Each column keeps its type, and apps cannot add tables or columns. Pin it again to take in those that you have added."
      : "The schema follows the data, so one write can change a column’s type.";
    const actions = [
      button("Change", change, { label: "Change who can use GraphQL" }),
      button(isPinned ? "Pin again" : "Pin the schema", pin, { label: "Pin the schema" }),
      isPinned && [who].flat().every((party) => party === "owner") && button("Unpin", unpin),
    ];
    const title = h("h3", {}, "GraphQL", isPinned && badge("Pinned", "accent"));
    return div(
      "card",
      title,
      h("p", {}, `${describe(who)} can use it. ${about}`),
      app.canEdit && div("actions", actions),
    );
  }

  load();
  return [
    pageHeader(
      "Who can use it",
      "The owner can always do everything, and a teacher can read everything.",
    ),
    body,
  ];
}

/** @param {Access} access @param {string[]} tables @returns {Subject[]} */
function subjects(access, tables) {
  const own = new Map(Object.entries(access.tables));
  const table = (/** @type {string} */ name) => ({
    name: name || "(no name)",
    own: own.get(name) ?? {},
    inherits: true,
    hasColumns: true,
    change: (/** @type {Permissions} */ it) => ({ tables: { [name]: it } }),
  });
  return [
    {
      name: "Default",
      own: access.default,
      inherits: false,
      hasColumns: true,
      change: (it) => ({ default: it }),
    },
    ...[...new Set([...tables, ...own.keys()])].map(table),
    {
      name: "Key-value pairs",
      own: access.keys,
      inherits: true,
      hasColumns: false,
      change: (keys) => ({ keys }),
    },
  ];
}

/** A key has no columns, so a default that names one lets nobody in.
 * @param {Subject} subject @param {import("./rules.js").Verb} verb @param {Access} access
 */
function effective({ own, hasColumns }, verb, access) {
  return [own[verb] ?? access.default[verb]]
    .flat()
    .filter((party) => hasColumns || split(party)[0] !== "column:");
}

/** @param {Subject} subject @param {Access} access @param {(params: {}) => Promise<void>} save */
function editRules(subject, access, save) {
  const column = input({ value: namedColumn(subject.own) ?? namedColumn(access.default) ?? "uid" });
  const columnField = field("The column that holds each row’s user id", column);
  const pickers = VERBS.map(([verb, text]) =>
    partyPicker(text, subject.own[verb] ?? INHERIT, subject, column),
  );
  /** @type {typeof PRESETS} */
  const presets = [
    ...(subject.inherits
      ? [/** @type {[string, string[]]} */ ([SAME_AS_DEFAULT, VERBS.map(() => INHERIT)])]
      : []),
    ...PRESETS.filter(([, parties]) => subject.hasColumns || !parties.includes("column:")),
  ];
  const preset = select([...presets.map(([text]) => text), CUSTOM].map((text) => [text, text]));

  function show() {
    const kinds = pickers.map((picker) => picker.kind.value);
    preset.value = kinds.every((kind) => kind === INHERIT)
      ? SAME_AS_DEFAULT
      : (presetOf(kinds) ?? CUSTOM);
    columnField.hidden = !kinds.includes("column:");
    for (const picker of pickers) picker.show();
  }
  preset.addEventListener("change", () => {
    const parties = presets.find(([text]) => text === preset.value)?.[1];
    if (!parties) return pickers[0].kind.focus();
    for (const [at, picker] of pickers.entries()) picker.kind.value = parties[at];
    show();
  });
  for (const picker of pickers) picker.kind.addEventListener("change", show);
  show();

  const action = () =>
    save(
      subject.change(Object.fromEntries(VERBS.map(([verb], at) => [verb, pickers[at].value()]))),
    );
  const content = [
    field("In short", preset),
    div(
      "choices",
      pickers.map((picker) => picker.element),
    ),
    columnField,
  ];
  openDialog(`Rules for ${subject.name}`, content, { submit: { text: "Save", action } });
}

/** @param {Permissions} permissions */
function namedColumn(permissions) {
  const parties = Object.values(permissions).filter((who) => typeof who === "string");
  return parties.map(split).find(([kind]) => kind === "column:")?.[1];
}

/**
 * @param {string} label @param {Who} who @param {Pick<Subject, "inherits" | "hasColumns">} subject
 * @param {HTMLInputElement} [column] Names the column, for all the verbs.
 */
function partyPicker(label, who, { inherits, hasColumns }, column) {
  const [chosen, name] = typeof who === "string" ? split(who) : [AS_IT_IS, ""];
  const isOffered = chosen !== AS_IT_IS && (chosen !== "column:" || name === column?.value);
  /** @type {[string, string][]} */
  const options = PARTIES.filter(([party]) => hasColumns || party !== "column:");
  if (inherits) options.unshift([INHERIT, SAME_AS_DEFAULT]);
  if (!isOffered) options.push([AS_IT_IS, describe(who)]);
  const kind = select(options, isOffered ? chosen : AS_IT_IS);
  const group = input({
    value: chosen === "group:" ? name : "",
    "aria-label": `${label}: the group’s name`,
    placeholder: "The group’s name",
  });
  const show = () => {
    group.hidden = kind.value !== "group:";
  };
  kind.addEventListener("change", show);
  show();

  function value() {
    if (kind.value === AS_IT_IS) return who;
    if (!kind.value.endsWith(":")) return kind.value;
    const named = (kind.value === "group:" ? group : column)?.value.trim();
    if (!named) throw new Error(`Give the name of the ${kind.value.slice(0, -1)}.`);
    return kind.value + named;
  }
  return { element: div("party", field(label, kind), group), kind, show, value };
}
