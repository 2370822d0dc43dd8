// Makes an element like another by changing only what differs, so that focus, selection and scrolling survive.
// An element with an id is matched by it. The children of one marked data-own belong to a script.

const SET_BY_THE_READER = ["open", "hidden"];

export function morph(current, wanted) {
  for (const name of current.getAttributeNames()) {
    if (!wanted.hasAttribute(name) && !SET_BY_THE_READER.includes(name)) current.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
  if (!current.hasAttribute("data-own")) morphChildren(current, [...wanted.childNodes]);
}

export function morphChildren(parent, wantedChildren) {
  let next = parent.firstChild;
  const dropUntil = (kept) => {
    while (next !== kept) {
      const dropped = next;
      next = next.nextSibling;
      dropped.remove();
    }
  };
  for (const wanted of wantedChildren) {
    const match = findMatch(next, wanted);
    if (!match) {
      parent.insertBefore(wanted, next);
      continue;
    }
    dropUntil(match);
    next = match.nextSibling;
    if (match instanceof Element) morph(match, wanted);
    else if (match.nodeValue !== wanted.nodeValue) match.nodeValue = wanted.nodeValue;
  }
  dropUntil(null);
}

function findMatch(node, wanted) {
  while (node && wanted.id && node.id !== wanted.id) node = node.nextSibling;
  return node?.nodeName === wanted.nodeName && node.id === wanted.id ? node : null;
}
