// What htmx needs to redraw a page in place, and menus that close. Pages work without it.
document.documentElement.classList.add("scripted");
const all = (selector) => [...document.querySelectorAll(selector)];
let isEditedSinceAsking = false;
let putBack = () => {};

document.addEventListener("input", ({ target }) => {
  if (target.form?.matches("[hx-boost]") && target.form.checkValidity()) isEditedSinceAsking = true;
  if (target.closest("[data-redrawn]")) isEditedSinceAsking = true;
});

document.addEventListener("htmx:configRequest", ({ detail }) => {
  isEditedSinceAsking = false;
  // Blanks only clutter an address.
  const pairs = [...detail.formData].filter(([, value]) => value !== "");
  for (const name of new Set(detail.formData.keys())) detail.formData.delete(name);
  for (const [name, value] of pairs) detail.formData.append(name, value);
  // A sorted table stays where it is on the screen.
  if (detail.elt.closest("thead")) detail.path = detail.path.split("#")[0];
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.target.matches("[data-redrawn]") && (detail.isError || isEditedSinceAsking)) {
    detail.shouldSwap = false; // it would undo what was typed meanwhile
    if (detail.isError) offerTheButton(detail.target);
    else setTimeout(() => htmx.trigger(detail.target, "stale"));
  } else if (detail.isError) {
    location.assign(detail.xhr.responseURL); // its own page says what is wrong
  } else if (isEditedSinceAsking) {
    detail.shouldSwap = false; // a newer answer is on its way, and this one would undo the edit
  } else {
    putBack = whatTheReaderDid();
  }
});
document.addEventListener("htmx:afterSwap", () => putBack());
document.addEventListener("htmx:sendError", ({ detail }) => {
  if (detail.elt.matches("[data-redrawn]")) offerTheButton(detail.elt);
  else location.assign(detail.pathInfo.finalRequestPath);
});

// Leaving the page would lose a half-filled form.
function offerTheButton(part) {
  part.querySelector(".unscripted")?.classList.remove("unscripted");
}

// Returns a function that gives a redrawn page the same ticks, open menus and scrolling.
function whatTheReaderDid() {
  const ticked = new Set(all(".tick:checked").map((box) => box.value));
  const open = all("form details[open][id]").map((menu) => menu.id);
  const scrolled = all(".scroll").map((table) => table.scrollLeft);
  return () => {
    for (const box of all(".tick")) box.checked = ticked.delete(box.value);
    // A ticked row that is now out of view stays ticked.
    for (const value of ticked) {
      const box = { type: "checkbox", name: "figure", className: "tick", hidden: true, checked: true, value };
      document.getElementById("ticks")?.append(Object.assign(document.createElement("input"), box));
    }
    for (const id of open) document.getElementById(id)?.setAttribute("open", "");
    all(".scroll").forEach((table, index) => { table.scrollLeft = scrolled[index] ?? 0; });
  };
}

// A browser may bring a page back with its controls as they were left, not as they were sent.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) for (const form of all("form[hx-boost]")) form.reset();
});

document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  for (const menu of all(".menu[open]")) {
    if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
    menu.open = false;
  }
});
document.addEventListener("click", ({ target }) => {
  for (const menu of all(".menu[open]")) if (!menu.contains(target)) menu.open = false;
});
