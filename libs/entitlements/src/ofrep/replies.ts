import { hash } from 'node:crypto';
import type { Answer } from '../lookup/answers.js';
import type { CustomerView } from '../lookup/customer-view.js';
import { serializedOnce, type Reading } from '../lookup/lookups.js';
import { flagOf } from './flag.js';

interface FlagsReply {
  answers: Answer[];
  body: string;
  etag: string;
}

export const flagJson = serializedOnce(flagOf);

const lastReplies = new WeakMap<CustomerView, FlagsReply>();

/** A view gives the same answer objects until they change, so its last reply is usually still right. */
export function flagsReply({ view, at }: Reading, quantity: number | undefined): FlagsReply {
  const answers = view.everyAnswer(at, quantity);
  const last = lastReplies.get(view);
  if (last?.answers.length === answers.length && answers.every((one, i) => one === last.answers[i]))
    return last;
  const body = JSON.stringify({ flags: answers.map(flagOf) });
  // The customer's version would not do as a tag, because a window can expire without a write.
  const reply = { answers, body, etag: `"${hash('sha256', body, 'base64url')}"` };
  lastReplies.set(view, reply);
  return reply;
}
