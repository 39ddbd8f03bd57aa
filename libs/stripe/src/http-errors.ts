import { BadGatewayException, ServiceUnavailableException } from '@nestjs/common';
import { StripeOutage, StripeRefusal } from './client.js';
import { UnreadablePayload } from './readers/fields.js';

/** For a route that calls Stripe while its caller waits: an outage is a 503, and a bad answer a 502. */
export function asHttpError(error: unknown): never {
  if (error instanceof StripeOutage) throw new ServiceUnavailableException(error.message);
  const isFromStripe = error instanceof StripeRefusal || error instanceof UnreadablePayload;
  throw isFromStripe ? new BadGatewayException(error.message) : error;
}
