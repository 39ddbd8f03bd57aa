import { BadRequestException, type Type } from '@nestjs/common';
import {
  BooleanField,
  ChoiceField,
  checkedId,
  Field,
  IdField,
  IntegerField,
  ListField,
  validInput,
  type FieldOptions,
} from '@ledgerhook/platform';
import type { StripeActions } from '@ledgerhook/testing';
import { isObject } from 'class-validator';
import { AMOUNT_MAX, INTERVALS, QUANTITY_MAX } from './requests.js';

const optional = true;
const ITEMS_MAX = 100;
const TRIAL_DAYS_MAX = 730;

function MetadataField(options?: FieldOptions): PropertyDecorator {
  const isMetadata = (value: unknown): boolean =>
    isObject(value) && Object.values(value).every((one) => typeof one === 'string');
  return Field({ type: Object }, 'a map from names to text', isMetadata, options);
}

class NewPrice {
  @IdField({ optional }) id?: string;
  @IdField({ optional }) product?: string;
  @IdField({ optional }) lookupKey?: string;
  @IntegerField({ maximum: AMOUNT_MAX }) amount!: number;
  @ChoiceField(INTERVALS, { optional, nullable: true }) interval?: string | null;
  @BooleanField({ optional }) metered?: boolean;
}

class NewCustomer {
  @IdField({ optional }) id?: string;
  @MetadataField({ optional }) metadata?: object;
}

class CustomerChanges {
  @MetadataField() metadata!: object;
}

class CheckoutItem {
  @IdField() price!: string;
  @IntegerField({ optional, minimum: 1, maximum: QUANTITY_MAX }) quantity?: number;
}

class NewCheckout {
  @IdField({ optional }) customer?: string;
  @ListField(CheckoutItem, { maxItems: ITEMS_MAX }) items!: CheckoutItem[];
  @IntegerField({ optional, maximum: TRIAL_DAYS_MAX }) trialDays?: number;
  @MetadataField({ optional }) metadata?: object;
  @MetadataField({ optional }) subscriptionMetadata?: object;
  @IdField({ optional }) clientReferenceId?: string;
}

/** Every other action takes one id. */
const PARAMETERS: Partial<Record<keyof StripeActions, ('id' | Type)[]>> = {
  createPrice: [NewPrice],
  createCustomer: [NewCustomer],
  updateCustomer: ['id', CustomerChanges],
  checkout: [NewCheckout],
};

async function checked(given: unknown, parameter: 'id' | Type, name: string): Promise<unknown> {
  if (parameter === 'id') return checkedId(typeof given === 'string' ? given : '', name);
  if (!isObject(given)) throw new BadRequestException(`${name} must be an object.`);
  await validInput.transform(given, { type: 'body', metatype: parameter });
  return given;
}

/** The stand-in trusts its callers, so what comes over HTTP is checked first. */
export function checkedArguments(action: keyof StripeActions, args: unknown[]): Promise<unknown[]> {
  const parameters = PARAMETERS[action] ?? ['id'];
  if (args.length > parameters.length)
    throw new BadRequestException(`${action} was given too many arguments.`);
  return Promise.all(
    parameters.map((parameter, index) =>
      checked(args[index] ?? {}, parameter, `Argument ${index + 1} of ${action}`),
    ),
  );
}
