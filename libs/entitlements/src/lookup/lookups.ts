import { Injectable, NotFoundException } from '@nestjs/common';
import { Clock, compareText, Database, distinct, groupBy } from '@ledgerhook/platform';
import { underPolicy, rederived, type Source } from '../access/source.js';
import { loadPastTerms, SOURCE_COLUMNS } from '../access/sources.store.js';
import { LATEST_GENERATION, Policies } from '../policy/policies.js';
import type { Policy } from '../policy/policy.js';
import {
  Holdings,
  presentMoment,
  type AccessWindow,
  type Answer,
  type OverdueBill,
} from './answers.js';

export interface Entitlements {
  customer: string;
  at: string;
  version: number;
  processing: boolean;
  validUntil: string | null;
  features: Record<string, Answer>;
  windows: AccessWindow[];
  overdue: OverdueBill | null;
}

interface Loaded {
  holdings: Holdings;
  policy: Policy;
  version: number;
  at: number;
}

@Injectable()
export class Lookups {
  constructor(
    private readonly database: Database,
    private readonly policies: Policies,
    private readonly clock: Clock,
  ) {}

  async feature(
    customer: string,
    feature: string,
    when?: Date,
    quantity?: number,
  ): Promise<Answer> {
    const { holdings, policy, at } = await this.load(customer, when);
    if (!policy.names(feature))
      throw new NotFoundException(`The policy names no feature "${feature}".`);
    return holdings.answer(feature, at, quantity);
  }

  async all(customer: string, when?: Date): Promise<Entitlements> {
    const { holdings, version, at } = await this.load(customer, when);
    const features = holdings.features(at);
    const changes = distinct(Object.values(features).map((answer) => answer.validUntil));
    return {
      customer,
      at: new Date(Math.round(at * 1000)).toISOString(),
      version,
      processing: holdings.isProcessing(at),
      validUntil: changes.sort(compareText)[0] ?? null,
      features,
      windows: holdings.windowsFrom(at),
      overdue: holdings.overdue(at),
    };
  }

  private async load(customer: string, when: Date | undefined): Promise<Loaded> {
    // One statement, so that the version, the sources and the policy belong together.
    const [row] = await this.database.query<{
      generation: number;
      version: number | null;
      sources: Source[] | null;
    }>(
      `SELECT ${LATEST_GENERATION} AS generation,
         (SELECT version FROM ledgerhook.customer_access WHERE customer = $1),
         (SELECT json_agg(source) FROM (
            SELECT ${SOURCE_COLUMNS} FROM ledgerhook.access_sources WHERE payer = $1 OR owner = $1
          ) source) AS sources`,
      [customer],
    );
    const policy = await this.policies.ofGeneration(this.database, row!.generation);
    let sources = (row!.sources ?? []).map((source) => underPolicy(source, policy));
    const at = when ? when.getTime() / 1000 : presentMoment(sources, this.clock.nowMs() / 1000);
    if (sources.some(({ completeFrom }) => completeFrom !== null && at < completeFrom)) {
      sources = await this.withPast(sources, policy);
    }
    return {
      holdings: new Holdings(customer, sources, policy),
      policy,
      version: row!.version ?? 0,
      at,
    };
  }

  private async withPast(sources: Source[], policy: Policy): Promise<Source[]> {
    const rows = await loadPastTerms(
      this.database,
      sources.map((source) => source.id),
    );
    const pastOf = groupBy(rows, (row) => row.sourceId);
    return sources.map((source) => {
      const past = pastOf.get(source.id)?.map((row) => row.term) ?? [];
      const terms = [...past, ...source.terms].sort((a, b) => a.startsAt - b.startsAt);
      return rederived({ ...source, terms, completeFrom: null }, policy);
    });
  }
}
