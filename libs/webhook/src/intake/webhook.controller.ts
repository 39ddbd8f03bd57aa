import { hash } from 'node:crypto';
import {
  BadRequestException,
  Controller,
  HttpCode,
  Post,
  ServiceUnavailableException,
} from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyAdapter } from '@nestjs/platform-fastify';
import { ApiBody, ApiHeader, ApiTags } from '@nestjs/swagger';
import { Clock, Log, Operation } from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { Direct, OpenTo } from '@ledgerhook/auth';
import type { RefusalCause } from '../activity/activity.js';
import {
  possibleIdsIn,
  readEvent,
  SIGNATURE_TOLERANCE_SECONDS,
  UnreadablePayload,
  verifySignature,
  type StripeEvent,
} from '@ledgerhook/stripe';
import type { FastifyRequest } from 'fastify';
import { reasonToIgnore } from '../admission.js';
import { InboxMeter } from '../inbox-meter.js';
import { ReadAhead } from '../read-ahead.js';
import { Intake } from './intake.js';

const REFUSALS = {
  missing_signature: 'The Stripe-Signature header is missing.',
  bad_signature:
    'The signature does not match. Check STRIPE_WEBHOOK_SECRET, and that nothing on the way changes the body.',
  stale_signature: `The signature's time is over ${SIGNATURE_TOLERANCE_SECONDS} s from this server's clock.`,
};

export interface WebhookReceipt {
  received: true;
}

const RECEIVED: WebhookReceipt = { received: true };

@ApiTags('Stripe')
@OpenTo('anyone')
@Controller('webhooks')
export class WebhookController {
  /** Short hashes, which tell the secrets apart during a rotation without revealing them. */
  private readonly fingerprints: string[];

  constructor(
    private readonly intake: Intake,
    private readonly readAhead: ReadAhead,
    private readonly meter: InboxMeter,
    private readonly settings: Settings,
    private readonly clock: Clock,
    private readonly log: Log,
    { httpAdapter }: HttpAdapterHost<FastifyAdapter>,
  ) {
    this.fingerprints = settings.webhookSecrets.map((secret) => hash('sha256', secret).slice(0, 8));
    // Fastify refuses a body that is too large, or that memory has no room for, before the route runs.
    httpAdapter.getInstance().addHook('onError', (request, _reply, error, done) => {
      if (request.routeOptions.url !== '/webhooks/stripe' || request.body !== undefined)
        return done();
      if (error.statusCode === 413) meter.refused('too_large');
      if (error instanceof ServiceUnavailableException) meter.refused('overloaded');
      done();
    });
  }

  @Post('stripe')
  @HttpCode(200)
  @Direct({ rawBody: true })
  @Operation('receiveStripeEvent', 'Where Stripe sends its events', {
    200: 'Verified, and committed to the inbox or already in it.',
    400: 'A bad, missing or stale signature, or not an event.',
    413: 'Over 2 MiB.',
    503: 'Not committed, or too many are waiting.',
  })
  @ApiHeader({ name: 'Stripe-Signature', required: true })
  @ApiBody({ schema: { type: 'object' }, description: 'A snapshot event or a thin one.' })
  async receive(request: FastifyRequest): Promise<WebhookReceipt> {
    const body = (request.body as Buffer | undefined) ?? Buffer.alloc(0);
    const text = body.toString();
    const header = request.headers['stripe-signature'] as string | undefined;
    const verified = verifySignature(
      text,
      header,
      this.settings.webhookSecrets,
      this.clock.nowSeconds(),
    );
    if ('refusal' in verified)
      throw this.refusal(request, verified.refusal, REFUSALS[verified.refusal]);

    const event = this.eventIn(request, text);
    const ignoreReason = reasonToIgnore(event, this.settings);
    const contents = ignoreReason ? undefined : this.readAhead.read(event, body.length);
    if (this.log.isDebugging) {
      const { id: eventId, type, requestId: stripeRequestId } = event;
      this.log.debug('A webhook was verified', {
        requestId: request.id,
        eventId,
        type,
        stripeRequestId,
      });
    }
    const mentioned = possibleIdsIn(event);
    // Frees the parsed object while the request waits.
    event.data = null;
    await this.intake.store({
      event,
      body,
      ignoreReason,
      contents,
      mentioned,
      secretFingerprint: this.fingerprints[verified.secretIndex]!,
    });
    return RECEIVED;
  }

  private eventIn(request: FastifyRequest, text: string): StripeEvent {
    try {
      return readEvent(text);
    } catch (error) {
      throw error instanceof UnreadablePayload
        ? this.refusal(request, 'not_an_event', error.message)
        : error;
    }
  }

  private refusal(
    { id }: FastifyRequest,
    cause: RefusalCause,
    reason: string,
  ): BadRequestException {
    this.meter.refused(cause);
    this.log.warnSparingly(`A webhook was refused. ${reason}`, { requestId: id, cause });
    return new BadRequestException(reason);
  }
}
