// The playground's work in hand. Each example and each pipeline has a draft of its own, which lasts as long as the browser's tab.

/** @import { Draft } from "../types.js" */
import { useState } from "./ui.js";

/** @type {Map<string, Draft>} */
const drafts = new Map();

/** @param {string} name */
function recall(name) {
  const stored = drafts.has(name) ? null : sessionStorage.getItem(`weir-draft/${name}`);
  if (stored) drafts.set(name, JSON.parse(stored));
  return drafts.get(name);
}

/**
 * Returns a draft, if it has been begun, a function that changes it or drops it, and whether it would outlast a reload.
 * @param {string} name
 */
export function useDraft(name) {
  const [{ isKept }, setSaving] = useState({ isKept: true });
  /** @param {Draft | undefined} draft */
  function save(draft) {
    drafts.delete(name);
    sessionStorage.removeItem(`weir-draft/${name}`);
    try {
      if (draft) sessionStorage.setItem(`weir-draft/${name}`, JSON.stringify(drafts.set(name, draft).get(name)));
      setSaving({ isKept: true });
    } catch {
      setSaving({ isKept: false });
    }
  }
  return { draft: recall(name), latest: () => recall(name), save, isKept };
}
