// Uploading by drag and drop with a progress bar, and choosing from the file picker.
(() => {
  const form = document.getElementById("upload");
  if (!form) return;
  const part = (name) => form.querySelector(`[data-part="${name}"]`);
  const dropzone = form.querySelector(".dropzone");
  const bar = form.querySelector("progress");
  const megabytes = (bytes) => (bytes / 1e6).toLocaleString("en", { minimumFractionDigits: 1, maximumFractionDigits: 1 });
  let request = null;

  function show({ busy = false, problem = "" }) {
    dropzone.hidden = busy;
    form.querySelector(".uploading").hidden = !busy;
    part("problem").hidden = !problem;
    part("problem").textContent = problem;
    if (!busy) {
      request = null;
      form.reset();
    }
  }

  function refusal(files) {
    if (files.length > Number(form.dataset.mostFiles)) return `One upload takes ${form.dataset.mostFiles} files. Zip them first.`;
    const bytes = files.reduce((sum, file) => sum + file.size, 0);
    if (bytes > Number(form.dataset.mostBytes)) return `That is larger than the limit of ${form.dataset.mostSize}. Compress it, or point to it.`;
    return "";
  }

  function showProgress({ loaded, total }) {
    bar.max = total;
    bar.value = loaded;
    part("amount").textContent = loaded < total ? `${megabytes(loaded)} of ${megabytes(total)} MB` : "Saving";
  }

  function finish() {
    const next = request.getResponseHeader("HX-Redirect");
    if (next) return location.assign(next);
    const isExplained = request.getResponseHeader("Content-Type")?.startsWith("text/plain");
    show({ problem: isExplained ? request.responseText : "The upload failed. Reload the page and try again." });
  }

  function upload(files) {
    if (request || !files.length) return;
    const problem = refusal(files);
    if (problem) return show({ problem });
    const body = new FormData(form);
    body.delete("files");
    for (const file of files) body.append("files", file);
    request = new XMLHttpRequest();
    request.upload.addEventListener("progress", showProgress);
    request.addEventListener("load", finish);
    request.addEventListener("abort", () => show({}));
    request.addEventListener("error", () => show({ problem: "The upload broke off, and nothing was kept. Try again." }));
    request.open("POST", form.action);
    request.setRequestHeader("X-CSRFToken", document.body.dataset.csrf);
    request.setRequestHeader("HX-Request", "true");
    part("name").textContent = `Uploading ${files.length > 1 ? `${files.length} files` : files[0].name}`;
    show({ busy: true });
    request.send(body);
  }

  form.elements.files.addEventListener("change", (event) => upload([...event.target.files]));
  part("cancel").addEventListener("click", () => request?.abort());
  // The Back button restores the page as it was left, in mid-upload.
  window.addEventListener("pageshow", (event) => event.persisted && show({}));

  // A file dropped beside the zone counts too; the browser would otherwise leave the page to show it.
  const carriesFiles = (event) => event.dataTransfer.types.includes("Files");
  document.addEventListener("dragover", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    dropzone.classList.add("over");
  });
  document.addEventListener("dragleave", () => dropzone.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    dropzone.classList.remove("over");
    const hasFolder = [...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory);
    if (hasFolder && !request) show({ problem: "Drop the folder's files, or a zip of it." });
    else upload([...event.dataTransfer.files]);
  });

  document.getElementById("picker").addEventListener("click", (event) => {
    const choice = event.target.closest("[data-pick]");
    if (!choice) return;
    const point = document.getElementById("point");
    point.elements.location.value = choice.dataset.pick;
    point.requestSubmit();
  });
})();
