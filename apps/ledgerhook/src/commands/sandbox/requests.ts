import { MESSAGE_TYPES, type MessageType } from '@ledgerhook/outbox';
import {
  BooleanField,
  ChoiceField,
  Field,
  IdField,
  IntegerField,
  TextField,
  TimeField,
} from '@ledgerhook/platform';
import {
  STRIPE_ACTIONS,
  type BuyOptions,
  type CancelOptions,
  type ChangeOptions,
  type PaymentOptions,
  type RefundOptions,
  type StripeActions,
  type SubscribeOptions,
} from '@ledgerhook/testing';

const optional = true;
export const QUANTITY_MAX = 999_999;
export const AMOUNT_MAX = 99_999_999;
export const INTERVALS = ['month', 'year'];
const DURATION = 'a duration with its unit, such as 15d';

const isText = (value: unknown): boolean => typeof value === 'string' && value.length <= 100;

function areQuantities(value: unknown): boolean {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return false;
  return Object.values(value).every(
    (units: number) => Number.isInteger(units) && units >= 1 && units <= QUANTITY_MAX,
  );
}

export class CustomerRequest {
  @IdField() customer!: string;
}

class PlanRequest extends CustomerRequest {
  @IdField() plan!: string;
  @IdField({ optional }) price?: string;
  @IntegerField({ optional, maximum: AMOUNT_MAX }) amount?: number;
}

export class BuyRequest extends PlanRequest implements BuyOptions {
  @IntegerField({ optional, minimum: 1, maximum: QUANTITY_MAX }) quantity?: number;
  @BooleanField({ optional }) declined?: boolean;
}

export class SubscribeRequest extends BuyRequest implements SubscribeOptions {
  @ChoiceField(INTERVALS, { optional }) interval?: SubscribeOptions['interval'];
  @Field({ type: String }, DURATION, isText, { optional }) trial?: string;
  @Field({ type: Object }, 'a map from plans to quantities of 1 or more', areQuantities, {
    optional,
  })
  addOns?: Record<string, number>;
}

export class ChangeRequest extends PlanRequest implements ChangeOptions {
  @IntegerField({ optional, maximum: QUANTITY_MAX }) quantity?: number;
  @ChoiceField(INTERVALS, { optional }) interval?: ChangeOptions['interval'];
  @IdField({ optional }) subscription?: string;
  @BooleanField({ optional }) atPeriodEnd?: boolean;
  @ChoiceField(['create_prorations', 'always_invoice', 'none'], { optional })
  proration?: ChangeOptions['proration'];
}

export class RenewRequest extends CustomerRequest {
  @IdField({ optional }) subscription?: string;
}

export class CancelRequest extends RenewRequest implements CancelOptions {
  @BooleanField({ optional }) atPeriodEnd?: boolean;
}

export class PaymentRequest extends CustomerRequest implements PaymentOptions {
  @IdField({ optional }) plan?: string;
  @IdField({ optional }) charge?: string;
}

export class RefundRequest extends PaymentRequest implements RefundOptions {
  @IntegerField({ optional, minimum: 1 }) amount?: number;
}

export class VerdictRequest extends CustomerRequest {
  @ChoiceField(['won', 'lost']) outcome!: 'won' | 'lost';
}

export class AdvanceRequest {
  @Field({ type: String }, DURATION, isText, { optional }) by?: string;
  @TimeField({ optional }) to?: string;
}

export class WebhookRequest {
  @TextField({ nullable: true }) url!: string | null;
  @Field(
    { type: [String] },
    `a list of: ${MESSAGE_TYPES.join(', ')}`,
    (value) =>
      Array.isArray(value) && value.every((type: MessageType) => MESSAGE_TYPES.includes(type)),
    { optional },
  )
  types?: MessageType[];
}

export class StripeRequest {
  @ChoiceField(STRIPE_ACTIONS) action!: keyof StripeActions;
  @Field({ type: Array }, 'a list', Array.isArray) args!: unknown[];
}

export class StateQuery {
  @IdField({ optional }) after?: string;
}
