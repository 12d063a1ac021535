// Behaviour that any page can ask for with an attribute. The content security policy allows no inline script.
(() => {
  const TOAST_MILLISECONDS = 7000;
  const TYPED_FIELDS = "input:not([type=hidden], .visually-hidden), textarea";

  function toast(text) {
    const element = document.createElement("p");
    element.className = "toast";
    element.textContent = text;
    document.getElementById("toasts").replaceChildren(element);
    setTimeout(() => element.remove(), TOAST_MILLISECONDS);
  }

  function onClick(selector, action) {
    document.addEventListener("click", (event) => {
      const element = event.target.closest(selector);
      if (element) action(element);
    });
  }

  // Below the field that the server names, or else the form's first. Typing there takes it away.
  function showRefusal(field, text) {
    const message = Object.assign(document.createElement("p"), { className: "errorlist", role: "alert", textContent: text });
    field.form.querySelector(".errorlist")?.remove();
    (field.closest(".row") ?? field).after(message);
    field.ariaInvalid = true;
    field.focus();
    field.form.addEventListener("input", () => {
      message.remove();
      field.ariaInvalid = null;
    }, { once: true });
  }

  const openMenus = () => document.querySelectorAll("details.menu[open]");

  onClick("[data-dialog]", ({ dataset }) => {
    document.getElementById(dataset.dialog).showModal();
    if (dataset.focus) document.getElementById(dataset.focus).focus();
    if (document.activeElement.matches("input")) document.activeElement.select();
  });
  onClick("[data-close]", (button) => button.closest("dialog").close());
  onClick("[data-back]", () => history.back());
  onClick("[data-copy]", async (button) => {
    // Browsers offer the clipboard only on HTTPS and on this machine's own addresses.
    if (!navigator.clipboard) return toast("This browser cannot copy here. Select the text and copy it yourself.");
    await navigator.clipboard.writeText(button.dataset.copy);
    toast("Copied.");
  });

  document.addEventListener("click", (event) => {
    const hasChosen = event.target.closest(".menu-items a, .menu-items button");
    for (const menu of openMenus()) if (hasChosen || !menu.contains(event.target)) menu.open = false;
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    for (const menu of openMenus()) {
      menu.open = false;
      menu.querySelector("summary").focus();
    }
  });
  document.addEventListener("change", (event) => {
    if (event.target.matches("[data-autosubmit]")) event.target.form.requestSubmit();
  });

  // htmx starts only once Plotly has loaded. A form that was sent before would reload the page and lose its fields.
  function holdBack(event) {
    event.preventDefault();
    addEventListener("DOMContentLoaded", () => event.target.requestSubmit(event.submitter));
  }
  document.addEventListener("submit", holdBack);
  document.addEventListener("DOMContentLoaded", () => document.removeEventListener("submit", holdBack));

  document.addEventListener("htmx:configRequest", (event) => {
    event.detail.headers["X-CSRFToken"] = document.body.dataset.csrf;
  });
  // News of a job redraws the page, which would take away a dialog or a menu that the user has open.
  document.addEventListener("htmx:beforeRequest", (event) => {
    if (event.target.matches(".job-state") && document.querySelector("dialog[open], .menu[open]")) event.preventDefault();
  });
  document.addEventListener("htmx:responseError", ({ target, detail: { xhr } }) => {
    const isExplained = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
    const text = isExplained ? xhr.responseText : "Something went wrong. Reload the page and try again.";
    const field = target.elements?.[xhr.getResponseHeader("Refused-Field")] ?? target.querySelector(TYPED_FIELDS);
    if (field) showRefusal(field, text);
    else toast(text);
  });
  document.addEventListener("htmx:sendError", () => toast("The server cannot be reached."));

  window.workbench = { toast };
})();
