import { Injectable, NotFoundException } from '@nestjs/common';
import { Clock, Database } from '@ledgerhook/platform';
import { AccessCache } from './access-cache.js';
import type { Answer, Entitlements } from './answers.js';
import type { CustomerView } from './customer-view.js';
import { withPast } from './views.js';

@Injectable()
export class Lookups {
  constructor(
    private readonly cache: AccessCache,
    private readonly database: Database,
    private readonly clock: Clock,
  ) {}

  async feature(
    customer: string,
    feature: string,
    when?: Date,
    quantity?: number,
  ): Promise<Answer> {
    const { view, at } = await this.viewAt(customer, when);
    if (!view.policy.names(feature))
      throw new NotFoundException(`The policy names no feature "${feature}".`);
    return view.answer(feature, at, quantity);
  }

  async all(customer: string, when?: Date): Promise<Entitlements> {
    const { view, at } = await this.viewAt(customer, when);
    return view.entitlements(at);
  }

  private async viewAt(
    customer: string,
    when: Date | undefined,
  ): Promise<{ view: CustomerView; at: number }> {
    const view = await this.cache.view(customer);
    const at = when ? when.getTime() / 1000 : view.present(this.clock.nowMs());
    return { view: view.covers(at) ? view : await withPast(this.database, view), at };
  }
}
