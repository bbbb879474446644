// A page is changed in place, since a replaced node would lose its selection, its focus and its scroll.

function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node instanceof Element) {
    patchAttributes(node, fresh);
    patchChildren(node, fresh);
  } else {
    patchText(node, fresh.data);
  }
}

function patchAttributes(element, fresh) {
  for (const name of element.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
}

// Word by word, so that a selection outlasts a new figure in its sentence.
function patchText(node, text) {
  const wordsOf = (sentence) => sentence.match(/\s+|\S+/g) ?? [];
  const oldWords = wordsOf(node.data);
  let offset = 0;
  for (const [index, word] of wordsOf(text).entries()) {
    const oldWord = oldWords[index] ?? "";
    if (word !== oldWord) {
      node.insertData(offset, word);
      node.deleteData(offset + word.length, oldWord.length);
    }
    offset += word.length;
  }
  node.deleteData(offset, node.length - offset);
}

function patchChildren(parent, fresh) {
  const unmatched = new Map();
  for (const child of parent.childNodes) {
    const key = keyOf(child);
    if (!unmatched.has(key)) unmatched.set(key, []);
    unmatched.get(key).push(child);
  }
  const children = [...fresh.childNodes].map((freshChild) => {
    const child = unmatched.get(keyOf(freshChild))?.shift();
    if (child) patch(child, freshChild);
    return child ?? freshChild;
  });
  for (const child of [...unmatched.values()].flat()) child.remove();
  arrange(parent, children);
}

// Nodes of one key are matched in order. The templates give a data-key to what may come, go or move.
function keyOf(node) {
  if (node instanceof Element) return `${node.tagName} ${node.dataset.key ?? ""}`;
  const before = node.previousElementSibling;
  return before ? `text after ${keyOf(before)}` : "text";
}

// To move a node is to replace it, so the others move around the one that the reader is using.
function arrange(parent, children) {
  const selection = getSelection();
  const holderOf = (node) => children.find((child) => child.contains(node));
  const inUse = (!selection.isCollapsed && holderOf(selection.anchorNode)) || holderOf(document.activeElement);
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next || child === inUse) next = child.nextSibling;
    else parent.insertBefore(child, next);
  }
}
