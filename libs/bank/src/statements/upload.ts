import type { IncomingMessage } from 'node:http';
import { BadRequestException, PayloadTooLargeException } from '@nestjs/common';
import { ApiProperty, ApiPropertyOptional } from '@nestjs/swagger';
import { IsIn } from 'class-validator';
import { IsDay, OptionalChoice, OptionalText } from '../parameters.js';
import {
  DATE_ORDERS,
  DECIMAL_MARKS,
  FORMATS,
  type DateOrder,
  type DecimalMark,
  type Format,
  type ReadOptions,
} from './statement.js';

export const STATEMENT_BYTES_MAX = 50 * 1024 * 1024;

export class StatementQuery implements ReadOptions {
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

export async function uploadedBytes(request: IncomingMessage): Promise<Buffer> {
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
