import { Controller, Get, NotFoundException, Param } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { viewObject, type ObjectView } from './object-view.js';
import { Policies } from '@ledgerhook/entitlements';
import { Database, Operation, validId } from '@ledgerhook/platform';

@ApiTags('Events')
@Controller('v1/admin/objects')
export class ObjectsController {
  constructor(
    private readonly database: Database,
    private readonly policies: Policies,
  ) {}

  @Get(':stripeId')
  @Operation('getObject', 'A mirrored object, and its history in Stripe’s order', {
    404: 'No object of this id is mirrored.',
  })
  async one(@Param('stripeId', validId) stripeId: string): Promise<ObjectView> {
    const { customerKey } = await this.policies.inForce(this.database);
    const view = await viewObject(this.database, stripeId, customerKey);
    if (!view) throw new NotFoundException('No object of this id is mirrored.');
    return view;
  }
}
