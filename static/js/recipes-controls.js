// Reading and writing form controls, for the editor's other scripts.
const controls = {
  byId: (id) => document.getElementById(id),
  clone: (id) => document.getElementById(id).content.firstElementChild.cloneNode(true),

  read(control) {
    if (control.type === "checkbox") return control.checked;
    if (control.value === "") return null;
    if (control.type !== "number") return control.value;
    return "percent" in control.dataset ? control.valueAsNumber / 100 : control.valueAsNumber;
  },

  // What the user is typing is left alone.
  write(control, value) {
    if (control.type === "checkbox") control.checked = Boolean(value);
    else if (control.tagName === "INPUT" && control === document.activeElement) return;
    else if (value !== null && "percent" in control.dataset) control.value = Number((value * 100).toPrecision(12));
    else control.value = value ?? "";
  },

  // Fills a list with columns.
  offer(select, columns, chosen, prompt) {
    const offered = chosen && !columns.includes(chosen) ? [chosen, ...columns] : columns;
    const key = JSON.stringify([prompt, ...offered.map((column) => column.name)]);
    if (select.offeredKey !== key) {
      select.replaceChildren(...(prompt ? [new Option(prompt, "")] : []), ...offered.map(({ name }) => new Option(name, name)));
      select.offeredKey = key;
    }
    select.value = chosen?.name ?? "";
  },
};
