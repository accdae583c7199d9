// Once every view is drawn, the page has its height, and the address can lead to its section.

if (performance.getEntriesByType("navigation")[0]?.type !== "back_forward") goToSection();
document.body.dataset.ready = "";
