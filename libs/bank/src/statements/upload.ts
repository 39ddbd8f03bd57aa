import type { IncomingMessage } from 'node:http';
import { finished } from 'node:stream';
import { BadRequestException, PayloadTooLargeException } from '@nestjs/common';
import { ApiProperty, ApiPropertyOptional } from '@nestjs/swagger';
import { IsIn } from 'class-validator';
import { IsDay, OptionalChoice, OptionalText } from '../parameters.js';
import {
  DATE_ORDERS,
  DECIMAL_MARKS,
  FORMATS,
  STATEMENT_BYTES_MAX,
  type DateOrder,
  type DecimalMark,
  type Format,
  type ReadOptions,
} from './statement.js';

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

export function uploadedBytes(request: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const tooLarge = new PayloadTooLargeException('A statement may have at most 50 MiB.');
    if (Number(request.headers['content-length']) > STATEMENT_BYTES_MAX) return reject(tooLarge);
    const chunks: Buffer[] = [];
    let size = 0;
    // What is over the limit is read and dropped: to stop reading would cut off the answer too.
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= STATEMENT_BYTES_MAX) return void chunks.push(chunk);
      chunks.length = 0;
      reject(tooLarge);
    });
    finished(request, (error) => {
      if (error) reject(new BadRequestException('The upload broke off.'));
      else resolve(Buffer.concat(chunks.splice(0)));
    });
  });
}
