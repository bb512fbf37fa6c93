// HTML from Python in which each [data-key] can be clicked. The keys in `chosen` show as pressed.
function render({ model, el }) {
  const buttons = () => [...el.querySelectorAll("[data-key]")];
  let drawn, pressing = false;

  function draw() {
    // Replacing a button between press and release would lose the click.
    if (!pressing && drawn !== model.get("html")) {
      const focused = el.contains(document.activeElement) && document.activeElement.dataset.key;
      el.innerHTML = drawn = model.get("html");
      buttons().find((button) => button.dataset.key === focused)?.focus({ preventScroll: true });
    }
    const chosen = new Set(model.get("chosen"));
    for (const button of buttons()) button.setAttribute("aria-pressed", chosen.has(button.dataset.key));
  }

  const release = () => setTimeout(() => ((pressing = false), draw()));
  el.addEventListener("pointerdown", () => (pressing = true));
  for (const name of ["pointerup", "pointerleave"]) el.addEventListener(name, release);
  el.addEventListener("click", (event) => {
    const button = event.target.closest("[data-key]");
    if (button) model.send({ key: button.dataset.key });
  });
  model.on("change:html", draw);
  model.on("change:chosen", draw);
  model.on("msg:custom", () => requestAnimationFrame(() => el.scrollIntoView({ block: "nearest" })));
  draw();
}

export default { render };
