// Keeps #live current until the server stops marking it as data-changing.
const CONTROLS = "a, button, input, [tabindex]";

// Rows come and go, so a control is known by what it does and not by its place.
function purposeOf(control) {
  const names = ["id", "href", "name", "value", "aria-label", "aria-labelledby"];
  return [control.form?.getAttribute("action"), ...names.map((name) => control.getAttribute(name))].join();
}

function isInUse(shown) {
  const selection = getSelection();
  if (!selection.isCollapsed && shown.contains(selection.anchorNode)) return true;
  return shown.querySelector("input:focus:not([type=checkbox])") !== null;
}

function swap(shown, fresh) {
  const focused = shown.querySelector(":focus");
  const purpose = focused && purposeOf(focused);
  for (const input of shown.querySelectorAll("input[id]")) {
    fresh.querySelector(`#${CSS.escape(input.id)}`)?.replaceWith(input); // with what was typed
  }
  shown.replaceWith(fresh);
  const twins = [...fresh.querySelectorAll(CONTROLS)].filter((control) => purposeOf(control) === purpose);
  if (twins.length === 1) twins[0].focus({ preventScroll: true });
}

async function refresh() {
  const shown = document.querySelector("#live[data-changing]");
  if (!shown) return;
  try {
    const response = await fetch(location.href);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.getElementById("live");
    if (fresh && fresh.dataset.state !== shown.dataset.state) location.reload();
    else if (fresh && fresh.textContent !== shown.textContent && !isInUse(shown)) swap(shown, fresh);
  } catch {
    // The site may be restarting; the next turn tries again.
  }
  setTimeout(refresh, 2000);
}
setTimeout(refresh, 2000);
