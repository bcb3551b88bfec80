// Builds elements. Text only ever enters the page as text.

export const $ = (id) => document.getElementById(id);

/** `on...` attributes are listeners, and `--...` are CSS variables. */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made[name] = value;
    else if (name.startsWith("--")) made.style.setProperty(name, value);
    else made.setAttribute(name, value);
  }
  made.append(...children);
  return made;
}

/** Leaves equal text alone, so that a screen reader does not say it again. */
export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Keeps the children that would not change, and with them the focus and any tap under way. */
export function fill(parent, children) {
  children.forEach((child, index) => {
    const old = parent.children[index];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastElementChild.remove();
}
