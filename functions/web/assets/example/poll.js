// A live class poll. Each vote is a record, and is pushed to every open copy of the page.
//
// The table's rules let visitors add votes, but not change or delete them. The demo project has that
// already. For another, choose it under "Who can use it" in the data browser, or give set_access
// {"tables": {"votes": {"update": "owner", "delete": "owner"}}}.

import { initDatablockStorage } from "../../client.js";

const PETS = ["Dog", "Cat", "Fish", "Dragon"];

const channelId = new URLSearchParams(location.search).get("channel") ?? "demo";
const storage = initDatablockStorage({ channelId });

/** @type {Map<number, unknown>} Each vote's pet, by the id of its record. */
const votes = new Map();

/** @param {string} selector @param {ParentNode} [within] @returns {any} */
const find = (selector, within = document) => within.querySelector(selector);

/** @param {string} text */
function say(text) {
  find("#status").textContent = text;
}

const buttons = PETS.map((pet) => {
  const button = find("button", find("#choice").content.cloneNode(true));
  find(".name", button).textContent = pet;
  button.onclick = () => storage.createRecord("votes", { pet }, count, (error) => say(error.msg));
  return find("#choices").appendChild(button);
});

/** @param {import("../client/types.js").Row} record */
function count(record, type = "create") {
  if (type === "delete") votes.delete(record.id);
  else votes.set(record.id, record.pet);

  for (const [at, pet] of PETS.entries()) {
    const total = [...votes.values()].filter((vote) => vote === pet).length;
    find("output", buttons[at]).textContent = total;
    find("progress", buttons[at]).value = total / (votes.size || 1);
  }
  say(votes.size === 1 ? "1 vote" : `${votes.size} votes`);
}

const includeEarlierVotes = true;
storage.onRecordEvent("votes", count, (error) => say(error.msg), includeEarlierVotes);

// Set the key "question" in the data browser, and every copy asks that instead.
const usual = find("h1").textContent;
storage.onKeyValue("question", (question) => {
  find("h1").textContent = question ?? usual;
});
