import { Controller, Get, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import {
  ACTIVITY_RANGES,
  loadCounts,
  type ActivityRange,
  type ActivityCount,
} from './activity.store.js';
import { ChoiceField, Clock, Database, Operation, validInput } from '@ledgerhook/platform';
import { REFUSAL_CAUSES, THROUGHPUT, type ActivityName } from './activity.js';
import { bucketsOf, refusalsOf, type ActivityView, type RefusalView } from './activity-view.js';

class RangeQuery {
  @ChoiceField(Object.keys(ACTIVITY_RANGES), { optional: true, description: 'The default is 24h.' })
  range: ActivityRange = '24h';
}

export interface RefusalList {
  data: RefusalView[];
}

@ApiTags('Events')
@Controller('v1/admin')
export class ActivityController {
  constructor(
    private readonly database: Database,
    private readonly clock: Clock,
  ) {}

  @Get('activity')
  @Operation('getActivity', 'Events, failures and lag over time, oldest first')
  async activity(@Query(validInput) { range }: RangeQuery): Promise<ActivityView> {
    const { counts, starts } = await this.load(range, [...THROUGHPUT, ...REFUSAL_CAUSES]);
    return {
      bucketSeconds: ACTIVITY_RANGES[range].bucketSeconds,
      data: bucketsOf(counts, starts),
    };
  }

  @Get('refusals')
  @Operation('listRefusals', 'Webhook deliveries that were refused, counted by cause')
  async refusals(@Query(validInput) { range }: RangeQuery): Promise<RefusalList> {
    return { data: refusalsOf((await this.load(range, REFUSAL_CAUSES)).counts) };
  }

  private async load<Name extends ActivityName>(
    range: ActivityRange,
    names: readonly Name[],
  ): Promise<{ counts: ActivityCount<Name>[]; starts: number[] }> {
    const { bucketSeconds, buckets } = ACTIVITY_RANGES[range];
    const now = this.clock.nowSeconds();
    const first = (Math.floor(now / bucketSeconds) - buckets + 1) * bucketSeconds;
    return {
      counts: await loadCounts(this.database, names, bucketSeconds, first, now),
      starts: Array.from({ length: buckets }, (_, index) => first + index * bucketSeconds),
    };
  }
}
