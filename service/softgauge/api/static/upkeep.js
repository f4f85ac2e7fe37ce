// An engineer's marks: meters out of service, recalibrations, excluded periods and accepted levels.

import { about } from "./client.js";
import { button, fillTable } from "./dom.js";
import { TimeField, change, onSubmit } from "./forms.js";
import { HAPPENINGS, eventWords, spanned } from "./past.js";
import { called, during, moment, now } from "./plant.js";
import { t } from "./words.js";

const DOUBTS = ["inconsistent", "unanswered"];
const ACTIONS = {
  ...HAPPENINGS,
  lab: t("Result added"),
  "lab corrected": t("Result corrected"),
  "lab withdrawn": t("Result withdrawn"),
};

/** The tags whose instruments a sensor reads. */
export const metersOf = ({ model, target, inputs, control }) => [...new Set([model !== "inferential" && target, ...inputs, control?.input].filter(Boolean))];

/** Give the function that lists the marks of `GET /v1/maintenance`. */
export function upkeepPanel(panel, sensor) {
  const [outage, recalibration, exclusion] = panel.querySelectorAll("form"), meters = metersOf(sensor), list = panel.querySelector(".marks");
  const field = (input) => new TimeField(input, sensor.period), ofTag = (form, rest) => `tags/${encodeURIComponent(form.elements.tag.value)}/${rest}`;
  const at = field(recalibration.elements.at), start = field(exclusion.elements.start), end = field(exclusion.elements.end);
  let marks = [];
  const isOut = () => marks.some((mark) => mark.kind === "outage" && mark.subject === outage.elements.tag.value && mark.end == null);
  const nameButton = () => (outage.querySelector("button").textContent = isOut() ? t("Put back in service") : t("Take out of service"));

  for (const choice of panel.querySelectorAll("[name=tag]")) choice.append(...meters.map((tag) => new Option(called(tag), tag)));
  outage.elements.tag.onchange = nameButton;
  onSubmit(outage, () => {
    const tag = called(outage.elements.tag.value), back = isOut();
    change(outage, {
      question: back ? t("Put {tag} back in service? Its readings count from now on.", { tag }) : t("Take {tag} out of service? No sensor will use its readings, and advice may stop.", { tag }),
      path: ofTag(outage, "maintenance"),
      body: { out_of_service: !back },
      done: () => (back ? t("{tag} is back in service.", { tag }) : t("{tag} is out of service.", { tag })),
    });
  });
  onSubmit(recalibration, () => change(recalibration, {
    question: t("Mark {tag} as recalibrated at {time}? Its laboratory bias starts again, and no training spans that time.", {
      tag: called(recalibration.elements.tag.value),
      time: moment(at.time ?? now(), sensor.period),
    }),
    path: ofTag(recalibration, "recalibration"),
    body: { at: at.iso },
    done: () => (recalibration.reset(), t("Marked.")),
  }));
  exclusion.elements.rebuild.parentElement.hidden = sensor.model === "inferential";
  onSubmit(exclusion, () => change(exclusion, {
    question: t("Keep {time} out of all later training?", { time: during(start.time, end.time, sensor.period) }),
    path: about(sensor.name, "/exclusions"),
    body: { start: start.iso, end: end.iso, rebuild: exclusion.elements.rebuild.checked },
    done: () => (exclusion.reset(), t("Excluded.")),
  }));

  const withdraw = (mark) => change(list, {
    question: t("Withdraw “{what}”, {time}, as if it had never been made?", { what: eventWords(mark), time: during(mark.start, mark.end, sensor.period) }),
    path: `maintenance/${mark.id}`,
    method: "DELETE",
    done: () => t("Withdrawn."),
  });

  return (listed) => {
    marks = listed.map(spanned).filter(({ kind, subject }) => (["outage", "recalibration"].includes(kind) ? meters : [sensor.name]).includes(subject));
    nameButton();
    list.querySelector(".empty").hidden = marks.length > 0;
    fillTable(list, marks.toReversed().map((mark) => [
      during(mark.start, mark.end, sensor.period),
      eventWords(mark),
      button(t("Withdraw"), () => withdraw(mark), { "data-needs": "engineer", "data-mark": mark.id }),
    ]));
  };
}

/** Give the function that offers to accept a level, while a forecast doubts it. */
export function acceptance(place, sensor) {
  const offer = place.querySelector("button");
  offer.onclick = () => change(place, {
    question: t("Accept the present level of {tag} as real? Do so only if a sample or a check bears it out, since advice resumes.", { tag: called(sensor.target) }),
    path: about(sensor.name, "/accept"),
    body: {},
    done: () => t("Accepted. The doubt ends with the next forecast."),
  });
  return ({ reasons, advice_withheld: withheld }) => {
    const doubted = withheld === "not_following" || reasons.some((reason) => DOUBTS.includes(reason.split(":")[0]));
    if (offer.hidden === doubted) place.querySelector("output").textContent = "";
    offer.hidden = !doubted;
  };
}

/** List what people have changed about a sensor and its meters. */
export function showAudit(panel, entries, sensor) {
  const subjects = [sensor.name, ...metersOf(sensor)];
  const what = ({ action, detail }) => {
    if (action === "maintenance") return detail.out_of_service ? HAPPENINGS.outage : t("Back in service");
    const [kind, withdrawn] = action.split(" ");
    return ACTIONS[action] ?? (withdrawn === "withdrawn" ? t("{what}: {why}", { what: t("Withdrawn"), why: ACTIONS[kind] }) : action);
  };
  const concerning = ({ subject, detail: { value, version } }) =>
    value != null ? String(value) : version ? t("Version {version}", { version }) : subject === sensor.name ? "" : called(subject);
  const mine = entries.filter(({ subject }) => subjects.includes(subject));
  panel.hidden = !mine.length;
  fillTable(panel, mine.map((entry) => [moment(Date.parse(entry.time), sensor.period), entry.who, what(entry), concerning(entry)]));
}
