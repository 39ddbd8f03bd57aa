import type { ClientOptions } from '../client.js';
import type { CustomerId, Refusal } from '../refusal.js';

export const OPTIONS = Symbol('Ledgerhook options');

// Declared as methods, so that an application may annotate `request` with a type of its own.
export interface LedgerhookOptions extends ClientOptions {
  /** Whom a request is for. It is called after the application's own guards. */
  customer(request: unknown): CustomerId | Promise<CustomerId>;
  /** Makes the exception for a refusal, for the application's own exception filters to answer. */
  toException?(refusal: Refusal): Error;
}
