import {
  Body,
  Controller,
  Delete,
  Get,
  HttpCode,
  NotFoundException,
  Param,
  Post,
  Query,
  Req,
  ServiceUnavailableException,
} from '@nestjs/common';
import { RouteConfig } from '@nestjs/platform-fastify';
import { ApiBody, ApiConsumes, ApiTags } from '@nestjs/swagger';
import {
  audit,
  Operator,
  OpenTo,
  OptionalNote,
  RoleOfCaller,
  type CallerRole,
} from '@ledgerhook/auth';
import {
  Clock,
  Database,
  DryRunQuery,
  findPage,
  FlagField,
  NoteField,
  Operation,
  PageQuery,
  ROW_ID,
  TextField,
  validInput,
  type Page,
} from '@ledgerhook/platform';
import type { FastifyRequest } from 'fastify';
import { Matcher } from '../matching/matcher.js';

import { statementFor } from './shown-text.js';
import { ImportedStatement } from './statement.entity.js';
import { Statements, type Imported, type TakenBack } from './statements.js';
import { StatementQuery, uploadedBytes } from './upload.js';

// An import holds its whole file and all its lines in memory.
const IMPORTS_AT_ONCE_MAX = 2;

class ImportQuery extends StatementQuery {
  @FlagField('Gives the same reply, and changes nothing.')
  dryRun?: boolean;

  @FlagField('Whether Stripe pays into this account. By default, its lines show that.')
  stripePaysHere?: boolean;

  @TextField({ optional: true, maxLength: 255, description: "The file's name, for the list." })
  name?: string;

  @NoteField({ optional: true })
  note?: string;
}

@ApiTags('Money')
@Controller('v1/admin/bank-statements')
export class StatementsController {
  private underWay = 0;

  constructor(
    private readonly statements: Statements,
    private readonly matcher: Matcher,
    private readonly database: Database,
    private readonly clock: Clock,
  ) {}

  @Get()
  @Operation('listBankStatements', 'The imported statements, newest first')
  async list(
    @RoleOfCaller() role: CallerRole,
    @Query(validInput) query: PageQuery,
  ): Promise<Page<ImportedStatement>> {
    const { data, nextCursor } = await findPage(this.database, ImportedStatement, query);
    return { data: data.map((statement) => statementFor(role, statement)), nextCursor };
  }

  @Post()
  @OpenTo('finance')
  @HttpCode(200)
  @RouteConfig({ upload: true })
  @Operation('importBankStatement', 'Import a bank statement, and match payouts against it', {
    413: 'The statement is over 50 MiB.',
  })
  @ApiConsumes('application/octet-stream')
  @ApiBody({ schema: { type: 'string', format: 'binary' } })
  async import(
    @Operator() operator: string,
    @Query(validInput) query: ImportQuery,
    @Req() request: FastifyRequest,
  ): Promise<Imported> {
    if (this.underWay >= IMPORTS_AT_ONCE_MAX)
      throw new ServiceUnavailableException('Two statements are being imported. Send it again.');
    this.underWay++;
    return this.readAndImport(operator, query, request).finally(() => this.underWay--);
  }

  @Delete(':id')
  @OpenTo('finance')
  @Operation('deleteBankStatement', 'Take an import back, as if it had never come', {
    404: 'There is no such statement.',
  })
  async takeBack(
    @Operator() operator: string,
    @Param('id') id: string,
    @Query(validInput) { dryRun }: DryRunQuery,
    @Body(validInput) { note }: OptionalNote,
  ): Promise<TakenBack> {
    if (!ROW_ID.test(id)) throw new NotFoundException('There is no such statement.');
    await this.matcher.catchUp();
    return this.database.transaction(async (tx) => {
      const takeBack = (): Promise<TakenBack> => this.statements.takeBack(tx, Number(id));
      if (dryRun) return tx.rehearse(takeBack);
      const result = await takeBack();
      const detail = { lines: result.removedLines };
      const entry = { action: 'delete_statement', subject: id, note, detail } as const;
      await audit(tx, operator, entry, this.clock.now());
      return result;
    });
  }

  private async readAndImport(
    operator: string,
    query: ImportQuery,
    request: FastifyRequest,
  ): Promise<Imported> {
    const file = await this.statements.read(await uploadedBytes(request.raw), query);
    // Catching up first keeps what Stripe has changed out of the statement's own `changes`.
    await this.matcher.catchUp();
    return this.database.transaction(async (tx) => {
      const store = (): Promise<Imported> => this.statements.import(tx, file, query);
      if (query.dryRun) return { ...(await tx.rehearse(store)), id: null };
      const result = await store();
      const { id, format, lines, imported } = result;
      const [note, detail] = [query.note, { format, lines, imported }];
      const entry = { action: 'import_statement', subject: String(id), note, detail } as const;
      await audit(tx, operator, entry, this.clock.now());
      return result;
    });
  }
}
