import { Inject, Injectable, type CanActivate, type ExecutionContext } from '@nestjs/common';
import { LedgerhookClient } from '../client.js';
import { refusalOf } from '../refusal.js';
import { OPTIONS, type LedgerhookOptions } from './options.js';
import { Refused } from './refusal.js';
import { requirementsOf } from './requirements.js';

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

    const request: unknown = context.switchToHttp().getRequest();
    const customer = await this.options.customer(request);
    const refusal = await refusalOf(this.client, customer, requirements, request);
    if (refusal) throw this.options.toException?.(refusal) ?? new Refused(refusal);
    return true;
  }
}
