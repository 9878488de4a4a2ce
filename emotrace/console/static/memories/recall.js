// Recall: try a query, see each score in parts, mark what was useful, and see the weights change.

import { reload } from "../common/address.js";
import { h, redraw } from "../common/dom.js";
import { counted } from "../common/format.js";
import { hitList } from "./hits.js";
import { failure } from "../common/problems.js";
import { recallForm, requestOf } from "./recall-form.js";
import { weightsPanel } from "./weights.js";
import { card, empty, heading, later } from "../common/widgets.js";

export async function recall({ source, params }) {
  const [{ subjects }, weights] = await Promise.all([source.subjects(), source.weights()]);
  const panel = weightsPanel(weights, params.weights);

  async function teach(id, useful) {
    const before = await source.weights();
    await source.feedback(id, useful);
    panel.update(before, await source.weights());
  }

  async function results() {
    const answer = await source.recall(requestOf(params));
    panel.follow(answer);
    if (!answer.hits.length)
      return empty("Nothing was recalled", "The subject has no memory of this kind that passes the filters.");
    const list = hitList(params.subject, answer, weights.signals);
    const fixed = params.kind === "fix" && (params.strategy ?? "auto") === "auto";
    const remark = fixed && h("p.note", "Fixes have weights of their own, which feedback does not move.");
    return [remark, list, feedbackBar(list, (useful) => teach(answer.recall_id, useful))];
  }

  const asked = params.subject && (params.query || params.session);
  const idle = subjects.length
    ? empty(
        "Try a query",
        "Each result shows what its score is made of. Mark the useful ones to teach the ranking.",
      )
    : empty("Nothing to recall yet", "Messages, notes, fixes and episodes are remembered as events arrive.");
  return h(
    "div.view",
    heading({
      name: "Recall",
      below: "Ask a subject’s memory, see why each result ranks where it does, and teach the ranking.",
    }),
    recallForm(params, subjects),
    h("div.columns", card("Results", asked && "Best first", asked ? later(results) : idle), panel.element),
  );
}

function feedbackBar(list, teach) {
  const marked = () => [...list.querySelectorAll("[name=useful]:checked")].map(({ value }) => value);
  const [status, problem] = [h("span", { role: "status" }), h("div")];
  const button = h("button.primary", { "data-key": "send", onclick: send }, "Send feedback");
  const bar = h("div.row", status, button);

  function tally() {
    status.textContent = `${marked().length || "None"} marked as useful`;
  }

  async function send() {
    if (button.ariaDisabled) return;
    const useful = marked();
    button.ariaDisabled = true;
    redraw(problem);
    try {
      await teach(useful);
      for (const box of list.querySelectorAll("[name=useful]")) box.disabled = true;
      status.textContent = `Feedback sent: ${counted(useful.length, "useful result")}.`;
      const again = h("button", { "data-key": "send", onclick: reload }, "Recall again");
      button.replaceWith(again);
      again.focus({ preventScroll: true });
    } catch (error) {
      // A recall that has expired takes no feedback, so the way on is to ask again.
      redraw(problem, failure(error, error.status === 404 ? reload : send));
    }
    button.ariaDisabled = null;
  }

  list.addEventListener("change", tally);
  tally();
  return h("footer.feedback", bar, problem);
}
