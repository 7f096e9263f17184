// What the browser keeps. Where storage is blocked, values last as long as the page.

const fallback = new Map();

export function recalled(name) {
  try {
    return (
      sessionStorage.getItem(`hark.${name}`) ?? localStorage.getItem(`hark.${name}`) ?? fallback.get(name)
    );
  } catch {
    return fallback.get(name);
  }
}

export function keep(name, value, { lasting = true } = {}) {
  forget(name);
  try {
    (lasting ? localStorage : sessionStorage).setItem(`hark.${name}`, value);
  } catch {
    fallback.set(name, value);
  }
}

export function forget(name) {
  fallback.delete(name);
  try {
    for (const storage of [localStorage, sessionStorage]) storage.removeItem(`hark.${name}`);
  } catch {
    // Then nothing was stored.
  }
}
