import { z } from 'zod';
import type { ScheduleFacts } from '../facts.js';
import {
  count,
  linksWithCustomer,
  name,
  parse,
  reference,
  seconds,
  type Reading,
} from './fields.js';

const phase = z.object({
  start_date: seconds,
  end_date: seconds.nullish(),
  items: z.array(z.object({ price: reference, quantity: count.nullish() })),
});

const schema = z.object({
  id: name,
  status: name,
  created: seconds,
  customer: reference.nullish(),
  customer_account: reference.nullish(),
  subscription: reference.nullish(),
  released_subscription: reference.nullish(),
  end_behavior: name.nullish(),
  current_phase: z.object({ start_date: seconds }).nullish(),
  phases: z.array(phase),
});

export function readSchedule(payload: unknown): Reading<ScheduleFacts> {
  const raw = parse(schema, payload, 'subscription schedule');
  return {
    id: raw.id,
    facts: {
      status: raw.status,
      created: raw.created,
      cancelsAtEnd: raw.end_behavior === 'cancel',
      currentPhaseStart: raw.current_phase?.start_date ?? null,
      phases: raw.phases.map(({ start_date, end_date, items }) => ({
        startsAt: start_date,
        endsAt: end_date ?? null,
        items: items.map(({ price, quantity }) => ({ price, quantity: quantity ?? null })),
      })),
    },
    links: linksWithCustomer(raw, { subscription: raw.subscription ?? raw.released_subscription }),
  };
}
