import { Controller, Get, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import {
  Database,
  findPage,
  IdField,
  Operation,
  PageQuery,
  TimeField,
  validInput,
  type Page,
} from '@ledgerhook/platform';
import { And, LessThan, MoreThanOrEqual } from 'typeorm';
import { AuditEntry, type Action } from './audit-log.js';

class AuditQuery extends PageQuery {
  @IdField({ optional: true }) customer?: string;
  @IdField({ optional: true }) operator?: string;
  @IdField({ optional: true, description: 'Such as `grant`.' }) action?: Action;
  @IdField({ optional: true, description: 'The id of what was acted on.' }) subject?: string;
  @TimeField({ optional: true, description: 'Entries from this time on.' }) from?: string;
  @TimeField({ optional: true, description: 'Entries before this time.' }) to?: string;
}

@ApiTags('Operations')
@Controller('v1/admin/audit')
export class AuditController {
  constructor(private readonly database: Database) {}

  @Get()
  @Operation('listAuditEntries', 'What operators and applications did, newest first')
  list(
    @Query(validInput) { limit, cursor, from, to, ...fields }: AuditQuery,
  ): Promise<Page<AuditEntry>> {
    const bounds = [
      ...(from ? [MoreThanOrEqual(new Date(from))] : []),
      ...(to ? [LessThan(new Date(to))] : []),
    ];
    return findPage(
      this.database,
      AuditEntry,
      { limit, cursor },
      {
        ...Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)),
        ...(bounds.length > 0 && { at: And(...bounds) }),
      },
    );
  }
}
