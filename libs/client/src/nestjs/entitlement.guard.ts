import { Inject, Injectable, type CanActivate, type ExecutionContext } from '@nestjs/common';
import { LedgerhookClient } from '../client.js';
import { ServiceUnreachable } from '../errors.js';
import { OPTIONS, type LedgerhookOptions } from './options.js';
import { Refused, type Refusal } from './refusal.js';
import { requirementsOf, type Requirement } from './requirements.js';

const FORBIDDEN = { statusCode: 403, error: 'Forbidden' } as const;
const NO_CUSTOMER: Refusal = {
  ...FORBIDDEN,
  message: 'This request belongs to no customer.',
  reason: 'no_customer',
};
const UNREACHABLE: Refusal = {
  statusCode: 503,
  error: 'Service Unavailable',
  message: 'Access cannot be checked just now. Try again shortly.',
  reason: 'unreachable',
};

@Injectable()
export class EntitlementGuard implements CanActivate {
  constructor(
    private readonly client: LedgerhookClient,
    @Inject(OPTIONS) private readonly options: LedgerhookOptions,
  ) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const requirements = [context.getClass(), context.getHandler()].flatMap(requirementsOf);
    // An inherited method is shared with controllers that may require nothing.
    if (requirements.length === 0) return true;
    if (context.getType() !== 'http') throw new Error('@RequiresEntitlement guards only HTTP.');

    const refusal = await this.refusalOf(context.switchToHttp().getRequest(), requirements);
    if (refusal) throw this.options.toException?.(refusal) ?? new Refused(refusal);
    return true;
  }

  private async refusalOf(request: unknown, requirements: Requirement[]): Promise<Refusal | null> {
    const customer = await this.options.customer(request);
    if (!customer) return NO_CUSTOMER;
    try {
      const answers = await Promise.all(
        requirements.map(async ({ feature, quantity }) => {
          // A function that finds no quantity is an error, and must not pass for a plain check.
          const wanted =
            typeof quantity === 'function' ? ((await quantity(request)) ?? NaN) : quantity;
          return this.client.check(customer, feature, wanted);
        }),
      );
      const no = answers.find((answer) => !answer.allowed);
      if (!no) return null;
      const { feature, reason, limit } = no;
      return {
        ...FORBIDDEN,
        message: `No access to ${feature}: ${reason}.`,
        reason,
        feature,
        limit,
      };
    } catch (error) {
      if (error instanceof ServiceUnreachable) return UNREACHABLE;
      throw error;
    }
  }
}
