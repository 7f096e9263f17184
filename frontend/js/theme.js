// A classic script, so that a chosen theme applies before the first paint.
try {
  const theme = localStorage.getItem("hark.theme");
  if (theme) document.documentElement.dataset.theme = theme;
} catch {
  // Storage is blocked, so the system's theme applies.
}
