import { Injectable, NotFoundException } from '@nestjs/common';
import { andThen, Clock } from '@ledgerhook/platform';
import type { FastifyReply } from 'fastify';
import { AccessCache } from './access-cache.js';
import type { Answer } from './answers.js';
import { epochOf } from './change-log.js';
import type { CustomerView } from './customer-view.js';
import { readFreshness } from './read-lookup.js';

/** A reply that its handler has serialized. The OpenAPI document describes it as `Reply`. */
export type Json<Reply> = (string | Promise<string>) & { of?: Reply };

/** A customer's access, and the moment that a lookup is about, in seconds. */
export interface Reading {
  view: CustomerView;
  at: number;
}

export function answerOf({ view, at }: Reading, feature: string, quantity?: number): Answer {
  if (!view.policy.names(feature))
    throw new NotFoundException(`The policy names no feature "${feature}".`);
  return view.answer(feature, at, quantity);
}

/** A view gives the same object until it changes, so each is serialized only once. */
export function serializedOnce<Kept extends object>(
  form: (kept: Kept) => object = (kept) => kept,
): (kept: Kept) => string {
  const serialized = new WeakMap<Kept, string>();
  return (kept) => {
    let json = serialized.get(kept);
    if (json === undefined) serialized.set(kept, (json = JSON.stringify(form(kept))));
    return json;
  };
}

@Injectable()
export class Lookups {
  constructor(
    private readonly cache: AccessCache,
    private readonly clock: Clock,
  ) {}

  /**
   * Every form of lookup comes through here. `write` gets a reading for each customer, and gives the
   * reply's JSON. It is not async, so that an answer from the cache costs no promise.
   */
  serve(
    reply: FastifyReply,
    customers: string[],
    when: Date | undefined,
    write: (readings: Reading[]) => string,
  ): string | Promise<string> {
    const freshness = readFreshness(reply.request);
    const loading = customers.map((customer) =>
      andThen(this.cache.view(customer, freshness), (view) => this.readingOf(view, when)),
    );
    const loaded = loading.some((one) => one instanceof Promise)
      ? Promise.all(loading.map(async (one) => one))
      : (loading as Reading[]);
    return andThen(loaded, (readings) => {
      const { cursor } = freshness;
      // A client's feed says nothing about an answer from another policy or history, so it may not keep one.
      if (cursor && readings.every(({ view }) => epochOf(view.policy) === cursor.epoch))
        reply.header('ledgerhook-answered-at', this.clock.now().toISOString());
      reply.header('content-type', 'application/json; charset=utf-8');
      return write(readings);
    });
  }

  private readingOf(view: CustomerView, when: Date | undefined): Reading | Promise<Reading> {
    const at = when ? when.getTime() / 1000 : view.present(this.clock.nowMs());
    if (view.covers(at)) return { view, at };
    return andThen(this.cache.withPast(view), (whole) => ({ view: whole, at }));
  }
}
