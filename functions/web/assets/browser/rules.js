// A project's rules in plain words, and the usual choices among them.

/** @typedef {string | string[]} Who */
/** @typedef {"read" | "create" | "update" | "delete"} Verb */
/** @typedef {{[verb in Verb]?: Who}} Permissions */

/** @type {[Verb, string][]} */
export const VERBS = [
  ["read", "Read"],
  ["create", "Add"],
  ["update", "Change"],
  ["delete", "Delete"],
];

/** In place of a party, it makes a verb follow the project's default. */
export const INHERIT = "default";

/** The two that end in a colon take a name. @type {[party: string, text: string][]} */
export const PARTIES = [
  ["anyone", "Anyone"],
  ["api_key", "An app with an API key"],
  ["user", "Any signed-in user"],
  ["group:", "Users in a group"],
  ["column:", "The user named in a column"],
  ["owner", "Only the owner"],
];

/** Who may read, add, change and delete. @type {[text: string, parties: string[]][]} */
export const PRESETS = [
  ["Visitors can do everything", ["anyone", "anyone", "anyone", "anyone"]],
  ["Visitors can add, but not change or delete", ["anyone", "anyone", "owner", "owner"]],
  ["Visitors can only read", ["anyone", "owner", "owner", "owner"]],
  ["Visitors can add, but not read", ["owner", "anyone", "owner", "owner"]],
  ["Signed-in users can do everything", ["user", "user", "user", "user"]],
  [
    "Visitors can read, and each user writes their own rows",
    ["anyone", "column:", "column:", "column:"],
  ],
  ["Each user has their own rows", ["column:", "column:", "column:", "column:"]],
  ["Only the owner can use it", ["owner", "owner", "owner", "owner"]],
];

/** @param {string} party @returns {[kind: string, name: string]} */
export function split(party) {
  const end = party.indexOf(":") + 1 || party.length;
  return [party.slice(0, end), party.slice(end)];
}

/** @param {Who} who */
export function describe(who) {
  const words = (/** @type {string} */ party) => {
    const [kind, name] = split(party);
    if (kind === "group:") return `users in the group “${name}”`;
    if (kind === "column:") return `the user named in “${name}”`;
    const text = PARTIES.find(([known]) => known === kind)?.[1] ?? party;
    return text[0].toLowerCase() + text.slice(1);
  };
  const others = [who].flat().filter((party) => party !== "owner");
  const text = (others.length > 0 ? others : ["owner"]).map(words).join(" or ");
  return text[0].toUpperCase() + text.slice(1);
}

/** The preset that gives these kinds of party, if any. @param {string[]} kinds */
export const presetOf = (kinds) =>
  PRESETS.find(([, parties]) => String(parties) === String(kinds))?.[0];
