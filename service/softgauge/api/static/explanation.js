// What each input adds to the forecast that is shown.

import { about, call } from "./client.js";
import { fillTable } from "./dom.js";
import { number } from "./plant.js";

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

  function show({ parts, change, value, unit }) {
    const signed = (amount) => `${amount < 0 ? "−" : "+"}${number(Math.abs(amount), value)} ${unit}`;
    fillTable(panel, [...parts.map((part) => [part.sentence, signed(part.adds)]), ["In all", signed(change)]]);
  }

  return (shown) => {
    const before = wanted;
    wanted = shown.value == null || shown.estimate != null ? null : shown.issued_at;
    if (!wanted) panel.hidden = true;
    else if (wanted !== before && !asking) ask();
  };
}
