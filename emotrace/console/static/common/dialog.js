// A form in a dialog, and a button whose request may fail.

import { reload } from "./address.js";
import { h, redraw } from "./dom.js";
import { failure } from "./problems.js";

/**
 * `describe` gives, perhaps later, the dialog's `name` and `body`, and `submit`, which takes the fields' values.
 * `done` follows it. `action` labels the button, which works only while `ready` holds.
 */
export function dialogButton(selector, label, describe) {
  return asking(h(selector, { type: "button" }, label), async () => openDialog(await describe()));
}

/** `act` makes a request, and shows its result itself. */
export function actionButton(label, key, act) {
  return asking(h("button", { "data-key": key }, label), act);
}

function asking(button, act) {
  button.addEventListener("click", onclick);
  async function onclick() {
    if (button.ariaDisabled) return;
    button.ariaDisabled = true;
    await act().catch((error) => showFailure(error, onclick));
    button.ariaDisabled = null;
  }
  return button;
}

// Another key may be another tenant's, whose data must be seen before it is changed.
const wayOn = (error, retry) => ([401, 403].includes(error.status) ? reload : retry);

function show(name, ...content) {
  const dialog = h("dialog", { "aria-label": name, onclose: () => dialog.remove() }, content);
  document.querySelector("main").append(dialog);
  dialog.showModal();
  return dialog;
}

function showFailure(error, retry) {
  const again = () => {
    dialog.close();
    wayOn(error, retry)();
  };
  const close = h("div.actions", h("button", { onclick: () => dialog.close() }, "Close"));
  const dialog = show("That did not work", failure(error, again), close);
}

function openDialog({ name, body, submit, done, action = "Save", danger = false, ready = () => true }) {
  const [button, problem] = [h(`button.primary.${danger ? "danger" : ""}`, action), h("div")];
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h("form", { onsubmit, oninput: check }, body, h("div.actions", cancel, button));
  const values = () => Object.fromEntries(new FormData(form));
  let busy = false;

  function check() {
    button.disabled = busy || !ready(values());
  }

  async function onsubmit(event) {
    event?.preventDefault();
    if (button.disabled) return;
    busy = button.disabled = true;
    try {
      await submit(values());
      dialog.close();
      await done();
    } catch (error) {
      redraw(problem, failure(error, wayOn(error, onsubmit)));
      problem.querySelector("input, button").focus();
    }
    busy = false;
    check();
  }

  check();
  const dialog = show(name, h("h2", name), form, problem);
}
