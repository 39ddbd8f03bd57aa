import type { Answer } from './answers.js';

export const JSON_TYPE = 'application/json; charset=utf-8';

// A cached answer is the same object each time, and its text lives as long as it does.
const texts = new WeakMap<Answer, string>();

export function jsonOf(answer: Answer): string {
  let text = texts.get(answer);
  if (text === undefined) texts.set(answer, (text = JSON.stringify(answer)));
  return text;
}
