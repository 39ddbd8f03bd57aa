import { Controller, Get } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { OpenTo } from '@ledgerhook/auth';
import type { PlanCatalog } from '@ledgerhook/client';
import { Database, Operation } from '@ledgerhook/platform';
import { catalogOf } from './catalog.js';
import { Policies } from './policies.js';

@ApiTags('Plans')
@OpenTo('application')
@Controller('v1/plans')
export class PlansController {
  constructor(
    private readonly policies: Policies,
    private readonly database: Database,
  ) {}

  @Get()
  @Operation('listPlans', 'The plans, with what each gives and its Stripe ids')
  async list(): Promise<PlanCatalog> {
    const { document } = await this.policies.inForce(this.database);
    return { data: catalogOf(document) };
  }
}
