/** The service answered with a 4xx, such as for a wrong key or a feature that the policy does not name. */
export class RequestRefused extends Error {
  override readonly name = 'RequestRefused';

  // Not `statusCode`, which NestJS would pass on to the application's own caller.
  constructor(
    readonly status: number,
    readonly detail: string,
  ) {
    super(`Ledgerhook refused the request with ${status}: ${detail}`);
  }
}

/** A network error, a time-out, a 5xx, or a reply that is not Ledgerhook's. */
export class ServiceUnreachable extends Error {
  override readonly name = 'ServiceUnreachable';

  constructor(why: string) {
    super(`Ledgerhook is unreachable: ${why}.`);
  }
}

/** The request is not a message that Ledgerhook signed in the last five minutes. */
export class InvalidMessage extends Error {
  override readonly name = 'InvalidMessage';
}
