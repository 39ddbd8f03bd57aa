import type { IncomingMessage } from 'node:http';
import {
  BadRequestException,
  Controller,
  HttpCode,
  PayloadTooLargeException,
  Post,
  Query,
  Req,
} from '@nestjs/common';
import { RouteConfig } from '@nestjs/platform-fastify';
import {
  ApiBearerAuth,
  ApiBody,
  ApiConsumes,
  ApiOkResponse,
  ApiOperation,
  ApiProperty,
  ApiPropertyOptional,
  ApiTags,
} from '@nestjs/swagger';
import { object, shapes, validInput } from '@ledgerhook/platform';
import { IsIn } from 'class-validator';
import type { FastifyRequest } from 'fastify';
import { IsDay, OptionalChoice, OptionalText } from '../parameters.js';
import {
  BadStatement,
  DATE_ORDERS,
  DECIMAL_MARKS,
  FORMATS,
  type DateOrder,
  type DecimalMark,
  type Format,
  type ReadOptions,
} from './statement.js';
import { Statements, type Imported } from './statements.js';

export const STATEMENT_BYTES_MAX = 50 * 1024 * 1024;

const { text, whole, listOf } = shapes;
const IMPORTED = object({
  id: whole,
  lines: whole,
  imported: whole,
  duplicates: whole,
  covers: listOf(object({ currency: text, from: text, to: text })),
  payouts: object({ matched: whole, awaiting: whole, missing: whole, ambiguous: whole }),
  unmatchedDeposits: whole,
});

class StatementQuery implements ReadOptions {
  @ApiProperty({ enum: FORMATS })
  @IsIn(FORMATS)
  format!: Format;

  @OptionalText('For lines that name none.')
  currency?: string;

  @OptionalText('Of the file; UTF-8 by default.')
  encoding?: string;

  @OptionalText('Any name that keeps the lines of two bank accounts apart.')
  account?: string;

  @OptionalChoice(DATE_ORDERS)
  dateOrder?: DateOrder;

  @OptionalChoice(DECIMAL_MARKS)
  decimal?: DecimalMark;

  @OptionalText("The header of a CSV's dates.")
  dateColumn?: string;

  @OptionalText("The header of a CSV's amounts.")
  amountColumn?: string;

  @ApiPropertyOptional({ type: String, format: 'date', description: 'The first day covered.' })
  @IsDay({ optional: true })
  from?: string;

  @ApiPropertyOptional({ type: String, format: 'date', description: 'The last day covered.' })
  @IsDay({ optional: true })
  to?: string;
}

async function bytesOf(request: IncomingMessage): Promise<Buffer> {
  const tooLarge = new PayloadTooLargeException('A statement may have at most 50 MiB.');
  if (Number(request.headers['content-length']) > STATEMENT_BYTES_MAX) throw tooLarge;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    // What is over the limit is read and dropped: to stop reading would cut off the answer too.
    for await (const chunk of request as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size <= STATEMENT_BYTES_MAX) chunks.push(chunk);
    }
  } catch {
    throw new BadRequestException('The upload broke off.');
  }
  if (size > STATEMENT_BYTES_MAX) throw tooLarge;
  return Buffer.concat(chunks);
}

@ApiTags('Money')
@ApiBearerAuth()
@Controller('v1/admin')
export class StatementsController {
  constructor(private readonly statements: Statements) {}

  @Post('bank-statements')
  @HttpCode(200)
  @RouteConfig({ upload: true })
  @ApiOperation({ summary: 'Import a bank statement, and match payouts against it' })
  @ApiConsumes('application/octet-stream')
  @ApiBody({ schema: { type: 'string', format: 'binary' } })
  @ApiOkResponse({ schema: IMPORTED })
  async import(
    @Query(validInput) query: StatementQuery,
    @Req() request: FastifyRequest,
  ): Promise<Imported> {
    const bytes = await bytesOf(request.raw);
    try {
      return await this.statements.import(bytes, query);
    } catch (error) {
      throw error instanceof BadStatement ? new BadRequestException(error.message) : error;
    }
  }
}
