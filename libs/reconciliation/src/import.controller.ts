import { Controller, Get } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { Policies } from '@ledgerhook/entitlements';
import { Database, isoOrNull, Operation } from '@ledgerhook/platform';
import { Reconciliations, type RunView } from './reconciliations.js';
import { Reconciliation } from './runs.store.js';

export interface ImportStatus {
  /** What was paid before this gives no message and no credits. Null until the first run. */
  cutoff: string | null;
  /** While this is true, lookups say `processing`. */
  importing: boolean;
  /** The latest import, if one was asked for. */
  run: RunView | null;
}

@ApiTags('Reconciliation')
@Controller('v1/admin/import')
export class ImportController {
  constructor(
    private readonly database: Database,
    private readonly reconciliations: Reconciliations,
    private readonly policies: Policies,
  ) {}

  @Get()
  @Operation('getImport', 'How the import stands, and its cutoff')
  async status(): Promise<ImportStatus> {
    const id = await this.database.repository(Reconciliation).maximum('id', { scope: 'import' });
    const run = id === null ? undefined : await this.reconciliations.find(id);
    const { importCutoff, importing } = await this.policies.inForce(this.database);
    return { cutoff: isoOrNull(importCutoff), importing, run: run ?? null };
  }
}
