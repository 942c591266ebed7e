// The address holds a place and a view, as in #explorer?model=a&threshold=0.5, so that Back, reloading and links work.

// In full, because a notebook's frame would resolve a bare #place against the notebook's own address.
const addressWith = (hash) => location.href.split("#")[0] + hash;

// For the same reason, a plain link in that frame would load the notebook over the report.
document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (!link || location.protocol !== "about:") return;
  event.preventDefault();
  location.assign(addressWith(link.getAttribute("href")));
});

// Calls `restore` with the view's URLSearchParams, now and whenever the address changes. Returns the function that
// saves a view, which is for the section with this id.
function keepInAddress(section, restore) {
  let query = "";

  function read() {
    const hash = location.hash.slice(1);
    const cut = hash.lastIndexOf("?");
    if (cut < 0 || document.getElementById(hash)) return { place: hash, view: "" };
    return { place: hash.slice(0, cut), view: hash.slice(cut + 1) };
  }

  function write(place) {
    try {
      history.replaceState({ visited: true }, "", addressWith(`#${place}?${query}`));
    } catch {
      // A sandboxed frame may refuse. The view then lasts as long as the page.
    }
  }

  // The browser finds no element for a place with a view after it, so it is sent to the place alone.
  function goTo(place) {
    if (place) location.replace(addressWith(`#${place}`));
  }

  function follow() {
    const { place, view } = read();
    query = view || query; // a link to another part of the report keeps the view
    restore(new URLSearchParams(query));
    if (view && !history.state?.visited) goTo(place); // on a return, the browser knows where the reader was
    if (query) write(place);
  }

  addEventListener("hashchange", follow);
  addEventListener("pageshow", follow);
  // A link to the very view that is shown does not change the address.
  document.addEventListener("click", (event) => {
    const { place, view } = read();
    if (!view || event.target.closest("a")?.getAttribute("href") !== location.hash) return;
    event.preventDefault();
    goTo(place);
  });
  follow();

  return (view) => {
    query = view.toString();
    write(section);
  };
}
