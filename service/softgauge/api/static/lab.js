// The laboratory's results: adding, correcting, confirming and withdrawing them.

import { about } from "./client.js";
import { button, fillTable } from "./dom.js";
import { TimeField, change, onSubmit, tell } from "./forms.js";
import { during, iso, moment, number, plant } from "./plant.js";
import { t } from "./words.js";

const MOST_LISTED = 100;

/** Give the function that lists the results of `GET .../lab`. */
export function labPanel(panel, sensor) {
  const form = panel.querySelector("form"), { value } = form.elements, path = about(sensor.name, "/lab");
  const [start, end] = [form.elements.sampled_at, form.elements.sampled_until].map((input) => new TimeField(input, sensor.period));
  const taken = (result) => during(result.start, result.end, sensor.period), needs = { "data-needs": "lab" };
  const sample = (result) => ({ sampled_at: iso(result.start), sampled_until: iso(result.end) });
  let results = [];

  function outcome(done, { held, meter, bias }) {
    if (held) return [t("Held aside, as {why}. Correct or confirm it.", { why: t(held) }), true];
    const fields = { meter: `${number(meter)} ${sensor.unit}`, bias: number(bias, meter ?? 0) };
    return meter == null ? done : `${done} ${t("The meter read {meter} over that sample, and the bias is now {bias}.", fields)}`;
  }

  /** A second value for a sample is its correction, once the person has said so. */
  onSubmit(form, () => {
    const given = { start: start.time, end: end.time ?? start.time }, typed = value.valueAsNumber;
    const old = results.find((each) => each.start === given.start && each.end === given.end);
    if (old?.value === typed) return tell(panel, t("That result is stored already."));
    change(panel, {
      question: old && t("Replace {old} with {value} for the sample of {time}?", { old: old.value, value: typed, time: taken(old) }),
      path,
      method: old ? "PUT" : "POST",
      body: { ...sample(given), value: typed },
      done(answer) {
        form.reset();
        return outcome(old ? t("Corrected.") : t("Added."), answer);
      },
    });
  });

  function correct(result) {
    [start.time, end.time, value.value] = [result.start, result.end > result.start ? result.end : null, result.value];
    tell(panel, t("Type the right value, and save it."));
    value.focus();
    value.select();
  }

  const vouch = (result) => change(panel, {
    question: t("Confirm that {value} is right for the sample of {time}?", { value: result.value, time: taken(result) }),
    path,
    method: "PUT",
    body: { ...sample(result), value: result.value, confirmed: true },
    done: (answer) => outcome(t("Confirmed."), answer),
  });

  const withdraw = (result) => change(panel, {
    question: t("Withdraw {value}, the result for {time}? All that followed from it is worked out again.", { value: result.value, time: taken(result) }),
    path: `${path}?${new URLSearchParams(sample(result))}`,
    method: "DELETE",
    done: () => t("Withdrawn."),
  });

  panel.classList.toggle("inferential", sensor.model === "inferential");
  form.querySelector("label span").textContent = `${t("Result")} ${sensor.unit}`;
  form.querySelector(".note").textContent = t("Times are in {zone}.", { zone: plant.timezone });
  return (listed) => {
    results = listed.map((each) => ({ ...each, start: Date.parse(each.sampled_at), end: Date.parse(each.sampled_until), known: Date.parse(each.known_at) }));
    // By when they came, so that a late result is at the top too.
    const newest = results.toSorted((a, b) => b.known - a.known || b.end - a.end).slice(0, MOST_LISTED);
    panel.querySelector(".empty").hidden = newest.length > 0;
    fillTable(panel, newest.map((result) => [
      taken(result),
      moment(result.known, sensor.period),
      number(result.value),
      number(result.meter),
      result.held ? t("Held aside, as {why}", { why: t(result.held) }) : result.used ? t("Counts") : t("Does not count"),
      [
        button(t("Correct"), () => correct(result), needs),
        Boolean(result.held) && button(t("Confirm"), () => vouch(result), needs),
        button(t("Withdraw"), () => withdraw(result), needs),
      ],
    ]));
  };
}
