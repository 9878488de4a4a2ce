// One lesson, and the ways to pin, correct, retire or write one.

import { link } from "../common/address.js";
import { actionButton, dialogButton } from "../common/dialog.js";
import { h } from "../common/dom.js";
import { count, counted, title } from "../common/format.js";
import { details, field } from "../common/widgets.js";

const box = (name, most, text, more) => h("textarea", { name, maxlength: most, rows: 3, ...more }, text);

/** `done` is called after a change. */
export function lessonItem(source, subject, lesson, done) {
  const { id, status, author, error, repair, example, runs, tried, worked, offered, followed, helped } =
    lesson;
  const toggle = (to, on, off) =>
    actionButton(status === to ? off : on, `${id} ${to}`, async () => {
      await source.changeLesson(id, { subject, status: status === to ? "active" : to });
      await done();
    });
  const correct = dialogButton("button", "Correct", () => ({
    name: "Correct this lesson",
    body: [h("p.code.muted.text", error), repairFields(repair, example)],
    submit: (values) => source.changeLesson(id, { subject, ...values }),
    done,
  }));
  const met =
    runs > 0 &&
    h(
      "a",
      { href: link("trouble", { signature: lesson.signature, subject }) },
      `met in ${counted(runs, "session")}`,
    );
  return h(
    `li.lesson.${status}`,
    { "data-lesson": id },
    h(
      "div",
      h("p.code.muted.text", error),
      h(
        "div.row",
        h("b.text", repair),
        status !== "active" && h("span.chip", title(status)),
        author !== "mined" && h("span.chip", title(author)),
      ),
      example && h("p.code.text", example),
      details(
        met,
        tried > 0 && `worked ${count(worked)} of ${counted(tried, "time")}`,
        `offered ${count(offered)}`,
        `followed ${count(followed)}`,
        `helped ${count(helped)}`,
      ),
    ),
    source.live &&
      h("div.actions", toggle("pinned", "Pin", "Unpin"), correct, toggle("retired", "Retire", "Restore")),
  );
}

export function writeButton(source, subject, done, error = "") {
  return dialogButton("button", "Write a lesson", () => ({
    name: "Write a lesson",
    body: [
      h("p.muted.text", `It is offered to any failing call of ${subject} whose output holds these words.`),
      field("Error", box("error", 1000, error, { required: true, minlength: 4 })),
      repairFields(),
    ],
    submit: (values) => source.writeLesson({ subject, ...values }),
    done,
  }));
}

function repairFields(repair, example) {
  return [
    field("Repair", box("repair", 600, repair, { required: true })),
    field("Example", box("example", 400, example)),
  ];
}
