import { Controller, Get, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { Policies } from '@ledgerhook/entitlements';
import { Clock, Database, Operation, validInput } from '@ledgerhook/platform';
import { Settings, type Mode } from '@ledgerhook/settings';
import { CustomerSearch, looksPersonal } from '@ledgerhook/customers';
import { search, type SearchResult } from './search.store.js';
import { SearchField, soughtIn } from './search-text.js';

export interface Installation {
  now: Date;
  mode: Mode;
  hasStripeKey: boolean;
  /** Whether this is `ledgerhook sandbox`. */
  isSandbox: boolean;
  /** Null if there is no policy file. */
  plans: { name: string; addOn: boolean }[] | null;
  /** What custom limits may name. A feature with no limit is on or off. */
  features: { name: string; hasLimit: boolean }[];
  allowances: string[];
}

class SearchQuery {
  @SearchField() q!: string;
}

@ApiTags('Operations')
@Controller('v1/admin')
export class OverviewController {
  constructor(
    private readonly database: Database,
    private readonly policies: Policies,
    private readonly customers: CustomerSearch,
    private readonly settings: Settings,
    private readonly clock: Clock,
  ) {}

  @Get('search')
  @Operation('search', 'Anything by the start of its id, and customers by e-mail address or name')
  async search(@Query(validInput) { q }: SearchQuery): Promise<SearchResult> {
    const id = soughtIn(q);
    if (id === '') return { id, mayBeId: false, data: [] };
    const payers = await this.customers.find(this.database, id);
    const mayBeId = payers.length === 0 && !looksPersonal(id) && !/:\/\/|stripe\.com\//i.test(id);
    return { id, mayBeId, data: await search(this.database, id, payers) };
  }

  @Get('installation')
  @Operation('getInstallation', 'The clock, the mode, whether Stripe can be read, and the plans')
  async installation(): Promise<Installation> {
    const { document, features, limitedFeatures, allowances } = await this.policies.inForce(
      this.database,
    );
    return {
      now: this.clock.now(),
      mode: this.settings.mode,
      hasStripeKey: this.settings.stripeKey !== null,
      isSandbox: this.clock.isSandbox,
      plans:
        document && Object.entries(document.plans).map(([name, { addOn }]) => ({ name, addOn })),
      features: [...features].map((name) => ({ name, hasLimit: limitedFeatures.has(name) })),
      allowances: [...allowances.keys()],
    };
  }
}
