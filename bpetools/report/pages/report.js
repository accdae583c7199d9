// Once every view is drawn, the page has its height, and the address can lead to its place.

if (performance.getEntriesByType("navigation")[0]?.type !== "back_forward") goToPlace();
document.body.dataset.ready = "";
