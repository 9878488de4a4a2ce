// What is shown when a request fails, and asking for a key.

import { reload } from "./address.js";
import { h } from "./dom.js";
import { title } from "./format.js";
import { readKey, writeKey } from "../key.js";

const ROLES = {
  read: "sees every view",
  write: "sends feedback, and edits lessons and memories",
  admin: "does all that, erases, and changes settings and routes",
};

/** `retry` is called once there may be a way on; `heading` is the tag of the title. */
export function failure(error, retry, heading = "h3") {
  const panel = (name, ...body) =>
    h(`div.problem.${heading === "h1" ? "whole" : ""}`, { role: "alert" }, h(heading, name), body);
  if (error.status === 401) {
    const text = readKey()
      ? "That key is not known; it may have been revoked."
      : "This server is behind API keys.";
    return panel("Enter an API key", h("p", text, " A key decides which tenant you see."), keyForm(retry));
  }
  if (error.status === 403 && readKey()) {
    const roles = Object.entries(ROLES).map(([role, may]) => [h("dt", role), h("dd", may)]);
    const needed = /role admin/.test(error.message) ? ["admin"] : ["read", "write"];
    return panel(
      "This key may not do that",
      h("p", sentence(error)),
      h("dl.roles", roles),
      keyForm(retry, needed),
    );
  }
  const name = error.status === 0 ? "The server does not answer" : "That did not work";
  return panel(
    name,
    h("p.text", sentence(error)),
    h("button", { type: "button", onclick: retry }, "Try again"),
  );
}

export function forgetKeyButton() {
  const onclick = () => {
    writeKey(null);
    reload();
  };
  return readKey() && h("button.quiet", { onclick }, "Forget key");
}

function sentence({ message }) {
  return /^[a-z]+ /.test(message) ? `${title(message[0])}${message.slice(1)}.` : message;
}

function keyForm(retry, roles = ["read"]) {
  const input = h("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "off",
    pattern: "\\s*[!-~]+\\s*",
    title: "A key as emotrace printed it",
    placeholder: "API key",
    "aria-label": "API key",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    writeKey(input.value.trim());
    retry();
  };
  return [
    h("form.row", { onsubmit }, input, h("button.primary", "Use key")),
    h(
      "p.small.muted",
      "It is kept until this tab closes. Whoever runs the server makes one there, with ",
      h(
        "code.text",
        `emotrace keys create --tenant TENANT ${roles.map((role) => `--role ${role}`).join(" ")}`,
      ),
    ),
  ];
}
