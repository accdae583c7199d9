// Handing a file to the reader, from a small menu under a table or a figure.

const fileName = (...parts) => parts.join("_").replace(/[^\p{L}\p{M}\p{N}=-]+/gu, "_").replace(/_$/, "").slice(0, 120);

function download(name, blob) {
  const link = element("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000); // a browser may first ask where to save it
}

async function copy(text) {
  await navigator.clipboard.writeText(text);
  return "Copied.";
}

// An action is [label, function]. The function may return a message for the reader.
function saveMenu(title, actions) {
  const status = element("span", { class: "quiet", role: "status" });
  const buttons = actions.map(([label, act]) => {
    const button = element("button", {}, label);
    button.addEventListener("click", async () => {
      fill(status);
      try {
        fill(status, await act());
      } catch (error) {
        fill(status, `The browser refused: ${error.message}`);
      }
    });
    return button;
  });
  const details = element("details", { class: "save" },
    element("summary", {}, title), element("div", {}, buttons, status));
  details.addEventListener("toggle", () => fill(status));
  return details;
}
