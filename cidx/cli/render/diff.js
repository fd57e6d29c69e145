
const changeRows = [...document.querySelectorAll("nav tbody tr")];
const functionSections = [...document.querySelectorAll("section")];
const filterInput = document.querySelector("[type=search]");

function applyFilter() {
  const statuses = [...document.querySelectorAll(".toolbar :checked")].map((input) => input.value);
  const text = filterInput.value.toLowerCase();
  for (const row of changeRows) {
    row.hidden = !statuses.includes(row.dataset.status) || !row.lastChild.title.toLowerCase().includes(text);
  }
}

function showSelectedFunction() {
  const selected = functionSections.find((section) => `#${section.id}` === location.hash) ?? functionSections[0];
  for (const section of functionSections) section.hidden = section !== selected;
  for (const link of document.querySelectorAll("nav a")) {
    link.closest("tr").classList.toggle("current", link.hash === `#${selected.id}`);
  }
}

document.querySelector(".toolbar").addEventListener("input", applyFilter);
addEventListener("hashchange", showSelectedFunction);
showSelectedFunction();
