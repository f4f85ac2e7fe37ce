// What each input adds to the forecast that is shown.

import { about, call } from "./client.js";
import { fillTable } from "./dom.js";
import { called, clock, number, plant } from "./plant.js";
import { t } from "./words.js";

const PAUSE = 2000; // the least time between two questions, since each costs the service a few forecasts

/** Give the function that follows what a card shows. The panel is hidden while there is nothing to explain. */
export function explanationPanel(panel, sensor) {
  let wanted = null, asking = false;

  async function ask() {
    asking = true;
    for (let asked = null; wanted && asked !== wanted && panel.isConnected; ) {
      asked = wanted;
      const told = await call(about(sensor.name, "/explanation")).catch(() => null);
      panel.hidden = !(wanted && told?.parts?.length);
      if (!panel.hidden) show(told);
      await new Promise((resolve) => setTimeout(resolve, PAUSE));
    }
    asking = false;
  }

  function cause({ tag, own_past: own, moved, moved_at: time }) {
    if (own) return t("The recent course of {tag} itself", { tag: called(tag) });
    if (time == null) return called(tag);
    const size = `${Number(Math.abs(moved).toPrecision(2))} ${plant.units[tag]}`, fields = { tag: called(tag), size, time: clock(Date.parse(time), sensor.period) };
    return moved > 0 ? t("{tag} rose {size} at {time}", fields) : t("{tag} fell {size} at {time}", fields);
  }

  function show({ parts, change, value, unit }) {
    const signed = (amount) => `${amount < 0 ? "−" : "+"}${number(Math.abs(amount), value)} ${unit}`;
    fillTable(panel, [...parts.map((part) => [cause(part), signed(part.adds)]), [t("In all"), signed(change)]]);
  }

  return (shown) => {
    const before = wanted;
    wanted = shown.value == null || shown.estimate != null ? null : shown.issued_at;
    if (!wanted) panel.hidden = true;
    else if (wanted !== before && !asking) ask();
  };
}
