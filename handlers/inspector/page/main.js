
const data = JSON.parse($("#data").textContent);

function showView(view) {
  document.body.dataset.view = view;
  chips.clear();
  play(false);
  $("#mode").textContent = view === "live" ? "inspector" : `replay: ${replay.trace.title}`;
  document.title = `oneloop ${$("#mode").textContent}`;
  $("#switch").textContent = view === "live" ? "Back to replay" : "Back to live";
  $("#switch").hidden = Boolean(data.trace) || !replay.trace;
  if (view === "replay") goTo(replay.step);
}

$("#switch").onclick = () => showView(document.body.dataset.view === "live" ? "replay" : "live");
$("#open").onclick = () => $("#file").click();
$("#file").onchange = async () => {
  const [file] = $("#file").files;
  if (!file) return;
  try {
    startReplay(await readTrace(file));
    tell("#problem", "");
  } catch (error) {
    tell("#problem", `Cannot open ${file.name}: ${error.message}.`);
  }
  $("#file").value = "";
};

wireReplay();
if (data.trace) {
  startReplay(data.trace);
} else {
  showView("live");
  startLive(data);
}
