// The only way in which the page makes elements. A string always becomes text, never markup.
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) made.setAttribute(name, value);
  }
  made.append(...present(children));
  return made;
}

const present = children => children.flat(Infinity).filter(child => child || child === 0);

// Leaves what is unchanged alone, so that a refresh keeps the selection, the focus and a reader's place.
export function fill(container, ...children) {
  const fresh = present(children);
  const old = [...container.childNodes];
  if (old.length === fresh.length && fresh.every((node, i) => node.isEqualNode(old[i]))) return;
  const focused = container.contains(document.activeElement) && document.activeElement.dataset.focus;
  container.replaceChildren(...fresh);
  if (focused) focus(focused, {preventScroll: true});
}

export function focus(name, options) {
  document.querySelector(`[data-focus="${CSS.escape(name)}"]`)?.focus(options);
}

export function table(attributes, headings, rows) {
  const head = headings.filter(Boolean).map(heading =>
    typeof heading === 'string' ? element('th', {scope: 'col'}, heading) : heading);
  return element('table', attributes, element('thead', {}, element('tr', {}, head)), element('tbody', {}, rows));
}

export const number = value => value.toLocaleString('en');
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
