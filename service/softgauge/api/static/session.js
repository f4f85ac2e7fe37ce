// The tab's one sign-in. What is marked `data-needs` shows only while the token has that scope.

import { call, forgetToken, keepToken, token } from "./client.js";
import { byId } from "./dom.js";
import { t } from "./words.js";

let scopes = [];

export const may = (scope) => scopes.includes(scope);

function show(rights) {
  scopes = rights?.scopes ?? [];
  document.body.dataset.may = scopes.join(" ");
  byId("open-sign-in").hidden = may("engineer");
  byId("sign-out").hidden = !token();
  byId("sign-out").textContent = t("Sign out {name}", { name: scopes.length > 1 ? rights.name : "" }).trim();
  dispatchEvent(new Event("rights"));
}

export const readRights = async () => show(token() ? await call("token").catch(() => null) : null);

/** Ask for a token, and resolve once the dialog has closed. Without a `needed` one, nothing can be read. */
export function signIn(needed = false) {
  const dialog = byId("sign-in"), form = dialog.querySelector("form"), said = form.querySelector("output");
  const refused = t("The service did not accept that token.");
  said.textContent = needed && token() ? refused : "";
  form.elements.cancel.hidden = needed;
  form.elements.cancel.onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    const secret = form.elements.token.value.trim();
    try {
      const rights = await call("token", { secret });
      keepToken(secret, form.elements.keep.checked && rights.scopes.length === 1);
      show(rights);
      dialog.close();
    } catch (error) {
      said.textContent = error.status === 401 ? refused : t("The service did not answer.");
    }
  };
  if (!dialog.open) dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(form.reset())));
}

byId("open-sign-in").onclick = () => signIn();
byId("sign-out").onclick = () => {
  forgetToken();
  location.reload();
};
